#include "unwind/arch/x86_prologue.h"

#include "unwind/arch/x86_decode.h"

#define LONGEST_PROLOGUE 256

/* As instructions number them. */
enum {
	STACK_POINTER = 4,
	FRAME_POINTER = 5,
};

/* The extensions of opcodes 0x81 and 0x83. */
enum {
	GROUP_ADD = 0,
	GROUP_SUBTRACT = 5,
};

static bool sets_frame_pointer(const struct x86_instruction *move)
{
	bool is_load = move->opcode == 0x8b;

	return (is_load || move->opcode == 0x89) && !move->has_memory_operand &&
	       (is_load ? move->reg : move->rm) == FRAME_POINTER &&
	       (is_load ? move->rm : move->reg) == STACK_POINTER;
}

static s64 stack_growth(const struct x86_instruction *instruction, u8 word_size)
{
	u8 operation = instruction->reg & 7;

	if (instruction->opcode >= 0x50 && instruction->opcode <= 0x57)
		return word_size;
	if ((instruction->opcode != 0x81 && instruction->opcode != 0x83) ||
	    instruction->has_memory_operand || instruction->rm != STACK_POINTER)
		return 0;
	if (operation == GROUP_SUBTRACT)
		return instruction->immediate;
	return operation == GROUP_ADD ? -instruction->immediate : 0;
}

/* A direct call or jump, `leave`, `ret`, a pop, or one of the group with the indirect calls. */
static bool ends_prologue(const struct x86_instruction *instruction)
{
	u16 opcode = instruction->opcode;

	return opcode == 0xe8 || opcode == 0xe9 || opcode == 0xeb || opcode == 0xc9 ||
	       opcode == 0xc3 || (opcode >= 0x58 && opcode <= 0x5f) || opcode == 0xff;
}

bool x86_frame_size(const struct code_address *here, u64 entry_distance, u64 *size)
{
	u8 code[LONGEST_PROLOGUE], word_size = here->arch->word_size;
	struct bytes rest = { code, MIN(entry_distance, sizeof(code)) };
	struct x86_instruction instruction;
	bool has_frame = false;

	if (!code_read(here, -(s64)entry_distance, code, rest.size))
		return false;
	for (*size = 0; x86_take_apart(rest, word_size == sizeof(u64), &instruction);) {
		s64 growth = stack_growth(&instruction, word_size);

		if (has_frame && (growth < 0 || ends_prologue(&instruction)))
			break;
		*size += has_frame ? growth : 0;
		has_frame |= sets_frame_pointer(&instruction);
		rest.data += instruction.size;
		rest.size -= instruction.size;
	}
	return has_frame;
}
