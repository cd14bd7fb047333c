#include "unwind/arch/x86_code.h"

#include "unwind/arch/x86_generated.h"
#include "unwind/arch/x86_pattern.h"
#include "unwind/arch/x86_simulation.h"

#define CALL_SIZE_MAX 7
#define DIRECT_CALL_SIZE 5
#define OPCODE_CALL 0xe8
#define OPCODE_RET 0xc3
#define OPCODE_PUSH_BP 0x55
#define OPCODE_POP_BP 0x5d
#define OPCODE_LEAVE 0xc9
#define PLT_ENTRY_SIZE 16
/* How far into a function, or back from an address that has no symbol, a prologue is looked for. */
#define PROLOGUE_REACH 2048

static bool is_at(const struct code_address *here, s64 distance, const struct pattern *pattern)
{
	u8 code[PLT_ENTRY_SIZE];

	return code_read(here, distance, code, pattern->size) &&
	       pattern_matches(pattern, code, pattern->size);
}

static bool is_wide(const struct code_address *here)
{
	return here->arch->word_size == sizeof(u64);
}

/* The size of `call *OPERAND` with this ModR/M byte, and the one after it. */
static size_t indirect_call_size(u8 modrm, u8 sib)
{
	u8 mode = modrm >> 6, operand = modrm & 7;
	bool has_sib = mode != 3 && operand == 4;
	bool is_absolute = mode == 0 && (has_sib ? sib & 7 : operand) == 5;

	return 2 + has_sib + (mode == 1) + (mode == 2 || is_absolute ? 4 : 0);
}

bool x86_follows_call(const struct code_address *here)
{
	u8 code[CALL_SIZE_MAX + 1] = {};

	if (!code_read(here, -CALL_SIZE_MAX, code, CALL_SIZE_MAX) ||
	    code[CALL_SIZE_MAX - DIRECT_CALL_SIZE] == OPCODE_CALL)
		return true;
	for (size_t size = 2; size <= CALL_SIZE_MAX; size++) {
		const u8 *at = code + CALL_SIZE_MAX - size;

		if (at[0] == 0xff && (at[1] & 0x38) == 0x10 &&
		    indirect_call_size(at[1], at[2]) == size)
			return true;
	}
	return false;
}

bool x86_direct_callee(const struct code_address *here, s64 *distance)
{
	u8 code[DIRECT_CALL_SIZE];

	if (!code_read(here, -DIRECT_CALL_SIZE, code, sizeof(code)) || code[0] != OPCODE_CALL)
		return false;
	*distance = (s32)load_u32(code + 1, HOST_BIG_ENDIAN);
	return true;
}

/* For an address with `size` bytes on the stack below the return address. */
static bool above_stack_pointer(const struct code_address *here, s64 size, struct rule *rule)
{
	make_entry_rule(here->arch, rule);
	rule->cfa.offset += size;
	return true;
}

/* lld and mold describe their PLTs nowhere, so the pushes since the stub's start are counted. */
static bool infer_in_plt(const struct code_address *here, const struct elf_section *plt,
			 struct rule *rule)
{
	static const struct {
		struct pattern pattern;
		u8 pushes;
	} instructions[] = {
		{ PATTERN("\xf3\x0f\x1e?"), 0 }, /* endbr */
		{ PATTERN("\xf2"), 0 },		 /* the bnd prefix */
		{ PATTERN("\xff\x25????"), 0 },	 /* jmp *slot */
		{ PATTERN("\xff\xa3????"), 0 },	 /* jmp *slot(%ebx) */
		{ PATTERN("\x41\xbb????"), 0 },	 /* mov $index, %r11d */
		{ PATTERN("\xb9????"), 0 },	 /* mov $index, %ecx */
		{ PATTERN("\x68????"), 1 },	 /* push $index */
		{ PATTERN("\x41\x53"), 1 },	 /* push %r11 */
		{ PATTERN("\xff\x35????"), 1 },	 /* push slot */
		{ PATTERN("\xff\xb3????"), 1 },	 /* push slot(%ebx) */
	};
	u8 header;

	if (strcmp(plt->name, ".plt") != 0)
		return above_stack_pointer(here, 0, rule);

	s64 into = here->address - plt->address, at = -(into % PLT_ENTRY_SIZE);
	/* A header that begins with a push is reached with the stub's index already pushed. */
	size_t pushes = into < PLT_ENTRY_SIZE && code_read(here, at + 1, &header, 1) &&
			(header == 0x35 || header == 0xb3);

	while (at < 0) {
		size_t i = 0;

		while (i < ARRAY_SIZE(instructions) && !is_at(here, at, &instructions[i].pattern))
			i++;
		if (i == ARRAY_SIZE(instructions))
			return false;
		pushes += instructions[i].pushes;
		at += instructions[i].pattern.size;
	}
	return above_stack_pointer(here, pushes * here->arch->word_size, rule);
}

/* The size of `push %rbp; mov %rsp, %rbp` or its like at `code`, or 0. */
static size_t prologue_size(const struct code_address *here, const u8 *code, size_t size)
{
	static const struct pattern wide[] = {
		PATTERN("\x55\x48\x89\xe5"),
		PATTERN("\x55\x48\x8b\xec"),
		/* Go before 1.21: mov %rbp, N(%rsp); lea N(%rsp), %rbp */
		PATTERN("\x48\x89\x6c\x24?\x48\x8d\x6c\x24?"),
		PATTERN("\x48\x89\x2c\x24\x48\x8d\x2c\x24"),
		PATTERN("\x48\x89\xac\x24????\x48\x8d\xac\x24????"),
		{},
	};
	static const struct pattern narrow[] = { PATTERN("\x55\x89\xe5"),
						 PATTERN("\x55\x8b\xec"),
						 {} };

	for (const struct pattern *known = is_wide(here) ? wide : narrow; known->bytes; known++) {
		if (pattern_matches(known, code, size))
			return known->size;
	}
	return 0;
}

/*
 * GCC realigns a stack first, and then pushes a copy of the return address for the prologue to
 * build on. Such a frame gives the caller's address and frame pointer, but not its stack pointer.
 */
static bool follows_realignment(const struct code_address *here, s64 distance)
{
	u8 code[3]; /* push -WORD(%register) */

	return code_read(here, distance - (s64)sizeof(code), code, sizeof(code)) &&
	       code[0] == 0xff && (code[1] & 0xf8) == 0x70 && code[2] == (u8)-here->arch->word_size;
}

static bool is_pushing_prologue(const struct code_address *here, s64 distance)
{
	u8 code[4];

	return code_read(here, distance, code, sizeof(code)) && code[0] == OPCODE_PUSH_BP &&
	       prologue_size(here, code, sizeof(code)) && !follows_realignment(here, distance);
}

/* Just before that prologue, and after its epilogue, the copy is on top of the stack. */
static bool is_on_copied_return_address(const struct code_address *here)
{
	/* lea -WORD(%r10 or %ecx), %rsp; ret */
	static const struct pattern wide_end = PATTERN("\x49\x8d\x62\xf8\xc3"),
				    narrow_end = PATTERN("\x8d\x61\xfc\xc3"),
				    push = PATTERN("\x55");

	return is_at(here, 0, is_wide(here) ? &wide_end : &narrow_end) ||
	       (is_at(here, 0, &push) && follows_realignment(here, 0));
}

/* The few instructions that show by themselves where the return address is. */
static bool infer_from_instruction(const struct code_address *here, struct rule *rule)
{
	static const struct pattern ret = PATTERN("\xc3"), ret_and_pop = PATTERN("\xc2??"),
				    release_and_ret = PATTERN("\x48\x83\xc4?\xc3"),
				    release_much_and_ret = PATTERN("\x48\x81\xc4????\xc3");
	u8 size[sizeof(u32)] = {};

	if (is_on_copied_return_address(here)) {
		make_entry_rule(here->arch, rule);
		rule->lost |= BIT(here->arch->sp);
		return true;
	}
	if (is_at(here, 0, &ret) || is_at(here, 0, &ret_and_pop) || is_pushing_prologue(here, 0))
		return above_stack_pointer(here, 0, rule);
	if (is_pushing_prologue(here, -1))
		return above_stack_pointer(here, here->arch->word_size, rule);

	size_t length = is_at(here, 0, &release_and_ret)      ? 1 :
			is_at(here, 0, &release_much_and_ret) ? sizeof(size) :
								0;

	return is_wide(here) && length && code_read(here, 3, size, length) &&
	       above_stack_pointer(here, load_u32(size, HOST_BIG_ENDIAN), rule);
}

/* Whether the function set up its frame pointer on the way to the address, and where. */
static bool has_frame_pointer(const struct code_address *here, s64 *prologue)
{
	u8 code[PROLOGUE_REACH];
	u64 distance;
	bool is_named = code_function(here, &distance);

	if (!is_named)
		distance = MIN(sizeof(code), here->offset);

	size_t size = MIN(distance, sizeof(code));

	if (!code_read(here, -(s64)distance, code, size))
		return false;
	for (size_t at = size; at--;) {
		*prologue = (s64)at - (s64)distance;
		if (prologue_size(here, code + at, size - at))
			return is_named ||
			       (here->eh_frame &&
				frame_index_next_start(here->eh_frame, here->address - size + at) >=
					here->address);
		/* Without a symbol, that prologue could belong to the function before a leaf. */
		if (!is_named && !here->is_return && code[at] == OPCODE_RET)
			return false;
	}
	return false;
}

static bool may_follow_epilogue(const struct code_address *here)
{
	u8 before;

	return !here->is_return && code_read(here, -1, &before, 1) &&
	       (before == OPCODE_POP_BP || before == OPCODE_LEAVE);
}

static bool infer_from_frame(const struct code_address *here, s64 prologue, struct rule *rule)
{
	if (may_follow_epilogue(here) || !make_frame_pointer_rule(here->arch, rule))
		return false;
	if (follows_realignment(here, prologue))
		rule->lost |= BIT(here->arch->sp);
	return true;
}

/*
 * Go gives every function that has a frame a frame pointer, so until that is set there is no frame.
 * Only before 1.21 is the frame made first, and then the rest of the prologue tells its size.
 */
static bool infer_in_frameless_go(const struct code_address *here, struct rule *rule)
{
	static const struct {
		struct pattern pattern;
		u8 size_of_offset;
	} prologue[] = {
		{ PATTERN("\x48\x89\x2c\x24"), 0 }, { PATTERN("\x48\x8d\x2c\x24"), 0 },
		{ PATTERN("\x48\x89\x6c\x24"), 1 }, { PATTERN("\x48\x8d\x6c\x24"), 1 },
		{ PATTERN("\x48\x89\xac\x24"), 4 }, { PATTERN("\x48\x8d\xac\x24"), 4 },
	};
	u8 offset[sizeof(u32)] = {};
	u64 distance;

	if (!is_wide(here) || !code_function(here, &distance))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(prologue); i++) {
		if (is_at(here, 0, &prologue[i].pattern) &&
		    code_read(here, prologue[i].pattern.size, offset, prologue[i].size_of_offset))
			return above_stack_pointer(
				here, (s64)load_u32(offset, HOST_BIG_ENDIAN) + sizeof(u64), rule);
	}
	return above_stack_pointer(here, 0, rule);
}

/*
 * musl has no tables to say where a thread begins. Its clone() clears the frame pointer before the
 * first call, as the ABI asks. Its other roots have no symbols, and hand their callee's result to
 * the library's own exit() or pthread_exit().
 */
static bool is_musl_root(const struct code_address *here)
{
	static const struct pattern first_call = PATTERN("\x31\xed\x5f\x41\xff\xd1"),
				    last_calls[] = { PATTERN("\x89\xc7\xe8????"),
						     PATTERN("\x48\x89\xc7\xe8????") };
	u64 distance;

	if (is_at(here, -first_call.size, &first_call))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(last_calls); i++) {
		struct code_address callee = *here;
		s64 to_callee;

		callee.offset += last_calls[i].size;
		if (!is_at(here, 0, &last_calls[i]) || code_function(here, &distance) ||
		    !x86_direct_callee(&callee, &to_callee))
			continue;
		callee.offset += to_callee;
		callee.is_return = false;

		const char *name = code_function(&callee, &distance);

		return name && (strcmp(name, "exit") == 0 || ends_with(name, "pthread_exit"));
	}
	return false;
}

bool x86_infer(const struct code_address *here, struct rule *rule)
{
	if (!here->is_return) {
		const struct elf_section *plt = code_plt(here);

		if (plt)
			return infer_in_plt(here, plt, rule);
		if (infer_from_instruction(here, rule))
			return true;
	}
	if (code_is_generated(here))
		return x86_infer_in_generated(here, rule);
	if (here->is_return && is_wide(here) && is_musl_root(here)) {
		rule->kind = RULE_OUTERMOST;
		return true;
	}

	u64 distance;
	s64 prologue;
	bool has_frame = has_frame_pointer(here, &prologue), is_go = code_is_go(here);
	/* Other instructions end in an epilogue's byte too, and only simulation can tell. */
	bool trusts_go = is_go && !(has_frame && may_follow_epilogue(here));
	/* A callee that realigned its stack leaves the frame pointer exact, but not the other. */
	bool prefers_frame =
		trusts_go || (has_frame && here->is_return && code_function(here, &distance));

	if (!prefers_frame && simulate_return(here, &x86_instructions, rule))
		return true;
	if (has_frame)
		return infer_from_frame(here, prologue, rule);
	if (is_go)
		return infer_in_frameless_go(here, rule);
	return simulate_from_entry(here, &x86_instructions, rule);
}
