#include "hwtrace/intel/x86.h"

#define BLOCK_COUNT 8192

#define CALL (TRACE_BRANCH | TRACE_CALL)
#define RETURN (TRACE_BRANCH | TRACE_RETURN)
#define CONDITIONAL (TRACE_BRANCH | TRACE_CONDITIONAL)

/* A branch instruction: its first bytes after any prefixes, as far as `mask` has bits. */
static const struct branch_opcode {
	u8 bytes[3], mask[3];
	u8 size; /* of the opcode, where a displacement follows it */
	u8 exit;
	u32 flags;
} branch_opcodes[] = {
	{ { 0x70 }, { 0xf0 }, 1, X86_CONDITIONAL, CONDITIONAL },	     /* jcc */
	{ { 0xe0 }, { 0xfc }, 1, X86_CONDITIONAL, CONDITIONAL },	     /* loop, jcxz */
	{ { 0x0f, 0x80 }, { 0xff, 0xf0 }, 2, X86_CONDITIONAL, CONDITIONAL }, /* jcc */
	{ { 0xe8 }, { 0xff }, 1, X86_DIRECT, CALL },
	{ { 0xe9 }, { 0xfd }, 1, X86_DIRECT, TRACE_BRANCH },		   /* jmp */
	{ { 0xc2 }, { 0xfe }, 0, X86_NEAR_RETURN, RETURN },		   /* ret */
	{ { 0xff, 0x10 }, { 0xff, 0x30 }, 0, X86_INDIRECT, CALL },	   /* call, far call */
	{ { 0xff, 0x20 }, { 0xff, 0x30 }, 0, X86_INDIRECT, TRACE_BRANCH }, /* jmp, far jmp */
	{ { 0x9a }, { 0xff }, 0, X86_INDIRECT, CALL },			   /* far call */
	{ { 0xea }, { 0xff }, 0, X86_INDIRECT, TRACE_BRANCH },		   /* far jmp */
	{ { 0xca }, { 0xfe }, 0, X86_INDIRECT, RETURN },		   /* far ret */
	{ { 0xcc }, { 0xfe }, 0, X86_INDIRECT, CALL | TRACE_INTERRUPT },   /* int3, int */
	{ { 0xf1 }, { 0xff }, 0, X86_INDIRECT, CALL | TRACE_INTERRUPT },   /* int1 */
	{ { 0xcf }, { 0xff }, 0, X86_INDIRECT, RETURN | TRACE_INTERRUPT }, /* iret */
	{ { 0x0f, 0x05 }, { 0xff, 0xff }, 0, X86_INDIRECT, CALL | TRACE_SYSCALL },   /* syscall */
	{ { 0x0f, 0x34 }, { 0xff, 0xff }, 0, X86_INDIRECT, CALL | TRACE_SYSCALL },   /* sysenter */
	{ { 0x0f, 0x07 }, { 0xff, 0xff }, 0, X86_INDIRECT, RETURN | TRACE_SYSCALL }, /* sysret */
	{ { 0x0f, 0x35 }, { 0xff, 0xff }, 0, X86_INDIRECT, RETURN | TRACE_SYSCALL }, /* sysexit */
	/* vmlaunch, vmresume */
	{ { 0x0f, 0x01, 0xc2 }, { 0xff, 0xff, 0xfe }, 0, X86_INDIRECT, CALL | TRACE_VM_ENTRY },
};

struct error *x86_code_init(struct x86_code *code, const struct libipt *library)
{
	TRY_ALLOC(code->blocks = calloc(BLOCK_COUNT, sizeof(*code->blocks)));
	return x86_ruler_init(&code->ruler, library);
}

void x86_code_deinit(struct x86_code *code)
{
	x86_ruler_deinit(&code->ruler);
	free(code->blocks);
}

static bool is_prefix(u8 byte, enum pt_exec_mode width)
{
	static const u8 legacy[] = { 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
				     0x66, 0x67, 0xf0, 0xf2, 0xf3 };

	return memchr(legacy, byte, sizeof(legacy)) || (width == ptem_64bit && byte >> 4 == 4);
}

static const struct branch_opcode *find_branch(const u8 *opcode, const u8 *end)
{
	u8 first[3] = {};

	memcpy(first, opcode, MIN((size_t)(end - opcode), sizeof(first)));
	for (size_t i = 0; i < ARRAY_SIZE(branch_opcodes); i++) {
		const struct branch_opcode *branch = &branch_opcodes[i];

		if ((first[0] & branch->mask[0]) == branch->bytes[0] &&
		    (first[1] & branch->mask[1]) == branch->bytes[1] &&
		    (first[2] & branch->mask[2]) == branch->bytes[2])
			return branch;
	}
	return NULL;
}

/* FRED's erets and eretu, and uiret: other instructions but for their prefix. */
static bool is_event_return(const u8 *start, const u8 *end)
{
	return end - start == 4 && (memcmp(start, "\xf2\x0f\x01\xca", 4) == 0 ||
				    memcmp(start, "\xf3\x0f\x01\xca", 4) == 0 ||
				    memcmp(start, "\xf3\x0f\x01\xec", 4) == 0);
}

static s64 displacement(const u8 *at, const u8 *end)
{
	u64 value = end > at && (s8)end[-1] < 0 ? UINT64_MAX : 0;

	while (end > at)
		value = value << 8 | *--end;
	return (s64)value;
}

/* Ends the block if its last instruction, at `start`, is a branch. */
static void classify(struct x86_block *block, const u8 *start)
{
	const u8 *opcode = start, *end = start + block->last_size;
	const struct branch_opcode *branch;

	if (is_event_return(start, end)) {
		block->exit = X86_INDIRECT;
		block->flags = RETURN | TRACE_INTERRUPT;
		return;
	}
	while (opcode + 1 < end && is_prefix(*opcode, block->width))
		opcode++;
	branch = find_branch(opcode, end);
	if (!branch)
		return;
	block->exit = branch->exit;
	block->flags = branch->flags;
	if (branch->size)
		block->target = block->end + displacement(opcode + branch->size, end);
	if (block->width != ptem_64bit)
		block->target = (u32)block->target;
}

static void read_block(struct x86_code *code, struct flow *flow, struct x86_block *block)
{
	struct instructions *run = &block->instructions;

	while (run->count < MAX_MIXED_INSTRUCTIONS && block->exit == X86_FALLS_THROUGH) {
		u8 bytes[pt_max_insn_size];
		size_t got = flow_read_code(flow, block->mode, block->end, bytes, sizeof(bytes));
		u8 size = x86_measure(&code->ruler, (struct bytes){ bytes, got }, block->width);

		if (!size)
			break;
		run->sizes |= (u64)size << run->count++ * INSTRUCTION_SIZE_BITS;
		block->end += size;
		block->last_size = size;
		classify(block, bytes);
	}
}

const struct x86_block *x86_block_at(struct x86_code *code, struct flow *flow, u64 address,
				     enum pt_exec_mode width)
{
	struct x86_block *block = &code->blocks[hash_u64(address) % BLOCK_COUNT];
	enum cpu_mode mode = flow_mode(flow, address);

	if (block->instructions.start != address || !block->instructions.count ||
	    block->scene != flow_scene(flow, mode) || block->mode != mode ||
	    block->width != width) {
		*block = (struct x86_block){
			.instructions.start = address,
			.end = address,
			.mode = mode,
			.width = width,
		};
		read_block(code, flow, block);
		block->scene = flow_scene(flow, mode);
	}
	return block->instructions.count ? block : NULL;
}
