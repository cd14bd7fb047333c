#include "hwtrace/intel/x86.h"

#define BLOCK_COUNT 8192

struct error *x86_code_init(struct x86_code *code)
{
	TRY_ALLOC(code->blocks = calloc(BLOCK_COUNT, sizeof(*code->blocks)));
	return disassembler_prepare(&code->disassembler, ISA_X86_64);
}

void x86_code_deinit(struct x86_code *code)
{
	disassembler_deinit(&code->disassembler);
	free(code->blocks);
}

static void end_block(struct x86_block *block, const struct instruction *branch)
{
	static const u32 flags[] = {
		[TRANSFER_CALL] = TRACE_CALL,
		[TRANSFER_RETURN] = TRACE_RETURN,
		[TRANSFER_FAR_RETURN] = TRACE_RETURN,
		[TRANSFER_SYSCALL] = TRACE_CALL | TRACE_SYSCALL,
		[TRANSFER_SYSCALL_RETURN] = TRACE_RETURN | TRACE_SYSCALL,
		[TRANSFER_INTERRUPT] = TRACE_CALL | TRACE_INTERRUPT,
		[TRANSFER_INTERRUPT_RETURN] = TRACE_RETURN | TRACE_INTERRUPT,
		[TRANSFER_VM_ENTRY] = TRACE_CALL | TRACE_VM_ENTRY,
	};

	block->flags = TRACE_BRANCH | flags[branch->transfer] |
		       (branch->conditional ? TRACE_CONDITIONAL : 0);
	if (branch->target_kind == REFERENCE_BRANCH) {
		block->exit = branch->conditional ? X86_CONDITIONAL : X86_DIRECT;
		block->target = branch->target;
	} else {
		block->exit = branch->transfer == TRANSFER_RETURN ? X86_NEAR_RETURN : X86_INDIRECT;
	}
}

static void read_block(struct x86_code *code, struct flow *flow, struct x86_block *block)
{
	struct instructions *run = &block->instructions;

	while (run->count < MAX_MIXED_INSTRUCTIONS && block->exit == X86_FALLS_THROUGH) {
		u8 bytes[MAX_INSTRUCTION_SIZE];
		size_t got = flow_read_code(flow, block->mode, block->end, bytes, sizeof(bytes));
		struct instruction instruction = {};

		if (got)
			disassemble(&code->disassembler, block->isa, (struct bytes){ bytes, got },
				    block->end, &instruction, NULL);
		if (!instruction.valid)
			break;
		run->sizes |= (u64)instruction.size << run->count++ * INSTRUCTION_SIZE_BITS;
		block->end += instruction.size;
		block->last_size = instruction.size;
		if (instruction.transfer)
			end_block(block, &instruction);
	}
}

const struct x86_block *x86_block_at(struct x86_code *code, struct flow *flow, u64 address,
				     enum isa isa)
{
	struct x86_block *block = &code->blocks[hash_u64(address) % BLOCK_COUNT];
	enum cpu_mode mode = flow_mode(flow, address);

	if (block->instructions.start != address || !block->instructions.count ||
	    block->scene != flow_scene(flow, mode) || block->mode != mode || block->isa != isa) {
		*block = (struct x86_block){
			.instructions.start = address,
			.end = address,
			.mode = mode,
			.isa = isa,
		};
		read_block(code, flow, block);
		block->scene = flow_scene(flow, mode);
	}
	return block->instructions.count ? block : NULL;
}
