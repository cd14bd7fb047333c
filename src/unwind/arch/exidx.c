#include "unwind/arch/exidx.h"

#define ROW_SIZE 8
#define CANNOT_UNWIND 1
#define COMPACT_MODEL 0x80000000
#define OPCODE_FINISH 0xb0
#define R4 4
#define SP REGISTER_ARM_SP
#define LR REGISTER_ARM_LR
#define PC REGISTER_ARM_PC

/* Opcodes are bytes, packed into words from the top down. */
struct opcodes {
	struct cursor words;
	u32 word;
	size_t left_in_word;
};

static u32 relative_address(u32 place, u32 word)
{
	return place + signed_field(word, 0, 31);
}

static bool has_opcode(const struct opcodes *opcodes)
{
	return opcodes->left_in_word || cursor_left(&opcodes->words);
}

static u8 next_opcode(struct opcodes *opcodes)
{
	if (!opcodes->left_in_word) {
		opcodes->word = cursor_u32(&opcodes->words);
		opcodes->left_in_word = sizeof(u32);
	}
	return opcodes->word >> 8 * --opcodes->left_in_word;
}

/* An entry runs from its function to the next entry's. Gives the address of its second word. */
static bool find_entry(const struct elf_file *file, u32 address, u32 *entry)
{
	for (size_t i = 0; i < file->segment_count; i++) {
		const struct elf_segment *segment = &file->segments[i];

		if (segment->type != PT_ARM_EXIDX)
			continue;

		struct bytes table = elf_file_bytes_at(file, segment->address);
		size_t low = 0, high = MIN(table.size, segment->file_size) / ROW_SIZE;

		while (low < high) {
			size_t middle = low + (high - low) / 2;
			u32 word = load_u32(table.data + middle * ROW_SIZE, file->swap);

			if ((relative_address(segment->address + middle * ROW_SIZE, word) & ~1U) <=
			    address)
				low = middle + 1;
			else
				high = middle;
		}
		*entry = segment->address + low * ROW_SIZE - sizeof(u32);
		return low > 0;
	}
	return false;
}

static bool find_opcodes(const struct elf_file *file, u32 address, struct opcodes *opcodes)
{
	u32 entry;

	if (!find_entry(file, address, &entry))
		return false;

	struct cursor cursor = cursor_over(elf_file_bytes_at(file, entry), file->swap);
	u32 word = cursor_u32(&cursor);

	if (word == CANNOT_UNWIND)
		return false;
	if (!(word & COMPACT_MODEL)) {
		cursor = cursor_over(elf_file_bytes_at(file, relative_address(entry, word)),
				     file->swap);
		word = cursor_u32(&cursor);
	}
	*opcodes = (struct opcodes){ .word = word, .left_in_word = 3 };

	size_t more_words = 0;

	if (!(word & COMPACT_MODEL)) {
		/* That was a personality routine. Those of GCC and LLVM put opcodes after it. */
		opcodes->word = cursor_u32(&cursor);
		more_words = bit_field(opcodes->word, 24, 8);
	} else if (bit_field(word, 24, 4) != 0) {
		opcodes->left_in_word = 2;
		more_words = bit_field(word, 16, 8);
	}
	opcodes->words = cursor_split(&cursor, more_words * sizeof(u32));
	return !cursor.failed;
}

static s64 read_long_distance(struct opcodes *opcodes)
{
	u32 value = 0;

	for (unsigned int shift = 0; shift < 28; shift += 7) {
		u8 byte = next_opcode(opcodes);

		value |= (u32)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			break;
	}
	return 0x204 + (s64)value * 4;
}

/* How far an opcode that restores no core register moves the stack pointer; 0 if it is invalid. */
static s64 stack_movement(struct opcodes *opcodes, u8 opcode)
{
	switch (opcode) {
	case 0x00 ... 0x3f:
		return (opcode + 1) * 4;
	case 0x40 ... 0x7f:
		return -(opcode - 0x40 + 1) * 4;
	case 0xb2:
		return read_long_distance(opcodes);
	case 0xb3: /* VFP registers, as FSTMFDX stores them */
		return (bit_field(next_opcode(opcodes), 0, 4) + 1) * 8 + 4;
	case 0xb8 ... 0xbf:
		return (bit_field(opcode, 0, 3) + 1) * 8 + 4;
	case 0xc6: /* iWMMXt registers */
	case 0xc8: /* VFP registers, as VPUSH stores them */
	case 0xc9:
		return (bit_field(next_opcode(opcodes), 0, 4) + 1) * 8;
	case 0xc0 ... 0xc5:
	case 0xd0 ... 0xd7:
		return (bit_field(opcode, 0, 3) + 1) * 8;
	case 0xc7: /* iWMMXt control registers */
		return __builtin_popcount(next_opcode(opcodes)) * 4;
	default:
		return 0;
	}
}

/* The core registers that an opcode pops; 0 if none. */
static u32 popped_registers(struct opcodes *opcodes, u8 opcode)
{
	switch (opcode) {
	case 0x80 ... 0x8f:
		return (bit_field(opcode, 0, 4) << 8 | next_opcode(opcodes)) << R4;
	case 0xa0 ... 0xaf:
		return ((2U << bit_field(opcode, 0, 3)) - 1) << R4 | bit_field(opcode, 3, 1) << LR;
	case 0xb1:
		return bit_field(next_opcode(opcodes), 0, 4);
	default:
		return 0;
	}
}

static bool execute(struct opcodes *opcodes, u8 opcode, struct simulation *state, u32 *popped)
{
	if (bit_field(opcode, 4, 4) == 0x9) {
		simulation_add(state, SP, bit_field(opcode, 0, 4), 0);
		return true;
	}

	u32 registers = popped_registers(opcodes, opcode);
	s64 movement = stack_movement(opcodes, opcode);

	*popped |= registers;
	if (registers)
		simulation_pop(state, registers);
	else
		simulation_add(state, SP, SP, movement);
	return registers || movement;
}

bool exidx_finish(const struct code_address *here, const struct simulation *state,
		  struct rule *rule)
{
	struct simulation unwound = *state;
	struct opcodes opcodes;
	u32 popped = 0;

	if (!here->file || !find_opcodes(here->file, here->address + state->position - 1, &opcodes))
		return false;
	while (has_opcode(&opcodes)) {
		u8 opcode = next_opcode(&opcodes);

		if (opcode == OPCODE_FINISH)
			break;
		if (!execute(&opcodes, opcode, &unwound, &popped))
			return false;
	}
	if (opcodes.words.failed || !simulation_finish(&unwound, popped & BIT(PC) ? PC : LR, rule))
		return false;
	/* Only a signal frame holds both. */
	if (popped & BIT(PC) && popped & BIT(LR))
		rule->kind = RULE_SIGNAL;
	return true;
}
