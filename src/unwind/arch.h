/* What the unwinder needs to know about an architecture. Each has one file that fills this in. */
#pragma once

#include "unwind/rule.h"
#include "unwind/unwind.h"

struct code_address;

/* Consecutive sampled registers: the kernel's number for the first, and its slot. */
struct register_run {
	u8 number, slot, count;
};

/* The code that a signal handler returns to, for where no unwind table describes it properly. */
struct trampoline {
	const char *code;
	u8 code_size;
	u8 call_offset; /* of its system call, if the stack is still the same there */
	u16 context;	/* how far above the stack pointer the interrupted registers lie */
};

/* Where the frame pointer leads: these are offsets from it. */
struct frame_record {
	bool exists;
	bool ends_frame; /* the caller's stack pointer is just above the record */
	s8 saved_fp, return_address;
};

struct unwind_arch {
	enum arch id;
	u8 word_size;
	u8 pc, sp, fp, link; /* slots; SLOT_NONE for what it lacks */
	u8 cfa_bias;	     /* the CFA less the caller's stack pointer */
	u8 vector_length_column;
	u8 mode_bits;	    /* the part of a code address that selects the instruction set */
	bool signs_returns; /* the high bits of a return address may hold a signature */
	u8 plt_header_size;
	struct frame_record frame_record;

	const struct register_run *registers; /* ends with an empty run */

	const struct trampoline *trampolines; /* ends with one that has no code */
	const u8 *context_slots;	      /* the words of a signal context, in order */
	u8 context_size;

	/*
	 * Whether the address is right after a call instruction. True if its code cannot be read.
	 */
	bool (*follows_call)(const struct code_address *here);
	/* Fills in a rule from the code at an address that has no DWARF rules. May be NULL. */
	bool (*infer)(const struct code_address *here, struct rule *rule);
	/* The callee of a direct call that returns to the address, relative to it. May be NULL. */
	bool (*direct_callee)(const struct code_address *here, s64 *distance);
	/*
	 * How far below its frame pointer the prologue of a function, which starts that far before
	 * the address, leaves the stack pointer. May be NULL.
	 */
	bool (*frame_size)(const struct code_address *here, u64 entry_distance, u64 *size);
};

extern const struct unwind_arch unwind_x86_64, unwind_i386, unwind_arm64, unwind_arm, unwind_s390x,
	unwind_riscv64;

static inline u8 slot_of_column(const struct unwind_arch *arch, u64 column)
{
	if (column < SLOT_DWARF_COUNT)
		return column;
	return column == arch->vector_length_column ? SLOT_VECTOR_LENGTH : SLOT_NONE;
}

/* The rule at a function's first instruction. */
void make_entry_rule(const struct unwind_arch *arch, struct rule *rule);

/* The rule in a function that keeps a frame pointer. False if the architecture has none. */
bool make_frame_pointer_rule(const struct unwind_arch *arch, struct rule *rule);

/* The rule at a signal trampoline. False if the address is not at one. */
bool make_trampoline_rule(const struct code_address *here, struct rule *rule);
