/* What the unwinder needs to know about an architecture. Each has one file that fills this in. */
#pragma once

#include "base/arch.h"
#include "formats/perfdata/sample.h"
#include "unwind/rule.h"

struct site;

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

struct target {
	enum arch arch;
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

	/* Whether the site is right after a call instruction. True if its code cannot be read. */
	bool (*follows_call)(const struct site *site);
	/* Fills in a rule from the code at a site that has no DWARF rules. May be NULL. */
	bool (*infer)(const struct site *site, struct rule *rule);
	/* The callee of a direct call that returns to the site, relative to it. May be NULL. */
	bool (*direct_callee)(const struct site *site, s64 *distance);
};

extern const struct target target_x86_64, target_i386, target_arm64, target_arm, target_s390x,
	target_riscv64;

/* How the sampled task is unwound on a kernel of `arch`; NULL if it cannot be. */
const struct target *target_for(enum arch arch, enum registers_abi abi);

static inline u8 target_slot(const struct target *target, u64 column)
{
	if (column < SLOT_DWARF_COUNT)
		return column;
	return column == target->vector_length_column ? SLOT_VECTOR_LENGTH : SLOT_NONE;
}

/* The rule at a function's first instruction. */
void target_entry_rule(const struct target *target, struct rule *rule);

/* The rule in a function that keeps a frame pointer. False if the architecture has none. */
bool target_frame_pointer_rule(const struct target *target, struct rule *rule);

/* The rule at a signal trampoline. False if the site is not at one. */
bool target_trampoline_rule(const struct site *site, struct rule *rule);
