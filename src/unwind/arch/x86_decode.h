/* Takes an x86 instruction apart, as far as its size and its use of general registers go. */
#pragma once

#include "base/common.h"

#define X86_INSTRUCTION_SIZE_MAX 15
#define X86_NO_REGISTER 16

/* Opcodes outside the one-byte map have one of these added. */
enum {
	X86_MAP_0F = 0x100,
	X86_MAP_OTHER = 0x200, /* three-byte opcodes, VEX and EVEX */
};

/* Registers go by their numbers in the instruction. */
struct x86_instruction {
	u16 opcode;
	u8 size;
	bool is_word; /* its operands have the size of an address */
	u8 embedded;  /* the register in the low bits of the opcode, for those that have one */

	/* From the ModR/M byte. */
	u8 reg; /* or more of the opcode, in its low three bits */
	bool has_memory_operand;
	bool is_absolute; /* that operand is at a fixed address */
	u8 rm; /* the other register or the operand's base; none if there is an index too */
	s64 displacement;

	s64 immediate;
};

/* False if the bytes are too few, or are no instruction that compilers use. */
bool x86_take_apart(struct bytes code, bool is_64bit, struct x86_instruction *instruction);
