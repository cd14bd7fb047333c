/* The branches and targets of arm64, Arm, s390x and RISC-V, read out of LLVM's text. */
#pragma once

#include "disasm/disasm.h"

#define RISC_REGISTER_NAME_SIZE 8
#define RISC_HELD_BASES 8

/*
 * arm64 and RISC-V build an address in two steps: `adrp` or `auipc` puts a base in a register, and
 * a later instruction adds the rest. All zeros holds no base.
 */
struct risc_state {
	u64 next_address;
	struct risc_base {
		char name[RISC_REGISTER_NAME_SIZE]; /* of the register; empty if there is none */
		u64 value;
	} bases[RISC_HELD_BASES];
	unsigned int added;
};

/* The size that the first bits of `code` announce. It can be more than there is. */
size_t risc_size(enum isa isa, struct bytes code);

/* Fills in the instruction's transfer and target, and writes the target into `text` in full. */
void risc_interpret(struct risc_state *state, enum isa isa, struct instruction *instruction,
		    struct instruction_text *text);
