/* Only the stack pointer and the registers that a function must preserve are followed. */
#include "unwind/arch/x86_simulation.h"

#include "unwind/arch/x86_decode.h"

/* The extensions of opcodes 0x81, 0x83 and 0xff. */
enum {
	GROUP_ADD = 0,
	GROUP_CALL = 2,
	GROUP_JUMP = 4,
	GROUP_SUBTRACT = 5,
	GROUP_PUSH = 6,
	GROUP_COMPARE = 7,
};

static const struct successor next = { .kind = SUCCESSOR_NEXT }, lost = { .kind = SUCCESSOR_LOST };

/* The slot of a register that is followed, or else SLOT_NONE. */
static u8 followed_slot(const struct simulation *state, u8 number)
{
	/* rbx, rsp, rbp and r12 to r15; or ebx, esp, ebp, esi and edi. */
	static const u8 wide[X86_NO_REGISTER + 1] = { [3] = 3, 7, 6, [12] = 12, 13, 14, 15 };
	static const u8 narrow[X86_NO_REGISTER + 1] = { [3] = 3, 4, 5, 6, 7 };

	return (state->arch->word_size == sizeof(u64) ? wide : narrow)[number] ?: SLOT_NONE;
}

static void overwrite(struct simulation *state, u8 number)
{
	u8 slot = followed_slot(state, number);

	if (slot != SLOT_NONE)
		simulation_forget(state, slot);
}

static bool points_into_stack(const struct simulation *state, u8 slot)
{
	return slot == state->arch->sp || slot == state->arch->fp;
}

static void add(struct simulation *state, const struct x86_instruction *instruction, u8 number,
		u8 source_number, s64 addend)
{
	u8 slot = followed_slot(state, number), source = followed_slot(state, source_number);

	if (instruction->is_word && slot != SLOT_NONE && points_into_stack(state, source))
		simulation_add(state, slot, source, addend);
	else
		overwrite(state, number);
}

static void move(struct simulation *state, const struct x86_instruction *instruction, bool is_load)
{
	u8 slot = followed_slot(state, instruction->reg);
	u8 base = followed_slot(state, instruction->rm);

	if (!instruction->has_memory_operand)
		add(state, instruction, is_load ? instruction->reg : instruction->rm,
		    is_load ? instruction->rm : instruction->reg, 0);
	else if (instruction->is_word && slot != SLOT_NONE && points_into_stack(state, base))
		simulation_transfer(state, is_load, slot, base, instruction->displacement);
	else if (is_load)
		overwrite(state, instruction->reg);
}

static void push_or_pop(struct simulation *state, bool is_push, u8 number)
{
	u8 slot = followed_slot(state, number), sp = state->arch->sp;
	s64 size = state->arch->word_size;

	if (slot == SLOT_NONE)
		simulation_add(state, sp, sp, is_push ? -size : size);
	else if (is_push)
		simulation_push(state, BIT(slot));
	else
		simulation_pop(state, BIT(slot));
}

static void calculate_with_immediate(struct simulation *state,
				     const struct x86_instruction *instruction)
{
	u8 operation = instruction->reg & 7, number = instruction->rm;

	if (instruction->has_memory_operand || operation == GROUP_COMPARE)
		return;
	if (operation == GROUP_ADD || operation == GROUP_SUBTRACT)
		add(state, instruction, number, number,
		    operation == GROUP_ADD ? instruction->immediate : -instruction->immediate);
	else
		overwrite(state, number);
}

/* `add` to `xor`, which go from `reg` to the other operand, or with bit 1 the other way. */
static void calculate(struct simulation *state, const struct x86_instruction *instruction)
{
	if (instruction->opcode & 2)
		overwrite(state, instruction->reg);
	else if (!instruction->has_memory_operand)
		overwrite(state, instruction->rm);
}

static void change_registers(struct simulation *state, const struct x86_instruction *instruction)
{
	u16 opcode = instruction->opcode;

	switch (opcode) {
	case 0x00 ... 0x37:
		if ((opcode & 5) == 1)
			calculate(state, instruction);
		break;
	case 0x50 ... 0x5f:
		push_or_pop(state, opcode < 0x58, instruction->embedded);
		break;
	case 0x68: /* push an immediate, or the flags */
	case 0x6a:
	case 0x9c:
		push_or_pop(state, true, X86_NO_REGISTER);
		break;
	case 0x8f: /* pop to memory, or the flags */
	case 0x9d:
		push_or_pop(state, false, X86_NO_REGISTER);
		break;
	case 0x81:
	case 0x83:
		calculate_with_immediate(state, instruction);
		break;
	case 0x87: /* xchg */
		overwrite(state, instruction->reg);
		if (!instruction->has_memory_operand)
			overwrite(state, instruction->rm);
		break;
	case 0x89:
	case 0x8b:
		move(state, instruction, opcode == 0x8b);
		break;
	case 0x8d: /* lea */
		add(state, instruction, instruction->reg, instruction->rm,
		    instruction->displacement);
		break;
	case 0xc9: /* leave */
		simulation_add(state, state->arch->sp, state->arch->fp, 0);
		simulation_pop(state, BIT(state->arch->fp));
		break;
	default:
		break;
	}
}

static struct successor jump(const struct x86_instruction *instruction, bool is_conditional)
{
	return (struct successor){ .kind = is_conditional ? SUCCESSOR_BRANCH : SUCCESSOR_JUMP,
				   .distance = instruction->size + instruction->immediate };
}

static struct successor execute_indirect(struct simulation *state,
					 const struct x86_instruction *instruction)
{
	switch (instruction->reg & 7) {
	case GROUP_CALL:
		return (struct successor){ .kind = SUCCESSOR_CALL };
	case GROUP_JUMP:
		/* Through a fixed slot it is a tail call. Any other jump may be a switch. */
		return instruction->is_absolute ?
			       (struct successor){ .kind = SUCCESSOR_RETURN, .slot = SLOT_NONE } :
			       lost;
	case GROUP_PUSH:
		push_or_pop(state, true, X86_NO_REGISTER);
		return next;
	default:
		return (instruction->reg & 7) < GROUP_CALL ? next : lost;
	}
}

/* The code may end less than the longest instruction further on. */
static bool fetch(const struct code_address *here, s64 position,
		  struct x86_instruction *instruction)
{
	u8 code[X86_INSTRUCTION_SIZE_MAX];
	size_t size = sizeof(code);

	while (size && !code_read(here, position, code, size))
		size--;
	return x86_take_apart((struct bytes){ code, size }, here->arch->word_size == sizeof(u64),
			      instruction);
}

static struct successor execute(const struct code_address *here, struct simulation *state)
{
	struct x86_instruction instruction;

	if (!fetch(here, state->position, &instruction))
		return lost;
	state->position += instruction.size;
	switch (instruction.opcode) {
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
	case X86_MAP_0F + 0x80 ... X86_MAP_0F + 0x8f:
		return jump(&instruction, true);
	case 0xe9:
	case 0xeb:
		return jump(&instruction, false);
	case 0xc2:
	case 0xc3:
		return (struct successor){ .kind = SUCCESSOR_RETURN, .slot = SLOT_NONE };
	case 0xe8:
		if (instruction.immediate)
			return (struct successor){ .kind = SUCCESSOR_CALL };
		/* A call to the next instruction is how i386 code learns its own address. */
		push_or_pop(state, true, X86_NO_REGISTER);
		return next;
	case 0xff:
		return execute_indirect(state, &instruction);
	default:
		change_registers(state, &instruction);
		return next;
	}
}

static struct successor execute_until_call(const struct code_address *here,
					   struct simulation *state)
{
	struct successor successor = execute(here, state);

	return successor.kind == SUCCESSOR_CALL ? lost : successor;
}

const struct instruction_set x86_instructions = { .execute = execute };
const struct instruction_set x86_instructions_until_call = { .execute = execute_until_call };
