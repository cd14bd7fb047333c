/*
 * A function's code, decoded: its instructions, the names of what they lead to, and their inline
 * frames and lines. It holds no counts. Strings live as long as the listing and its object.
 *
 * Addresses are those that objdump shows for the file, where there is one that has addresses. For
 * modules, BPF and JIT code they are those at which the code ran.
 */
#pragma once

#include "base/arena.h"
#include "views/code_reader.h"

#define NO_INSTRUCTION UINT32_MAX

/* Where a function is. */
struct code_range {
	struct object *object; /* NULL for nowhere */
	u64 offset, size;      /* in the object */
	u64 run_address;       /* of its start, in one of the processes that ran it */
	const char *name;
};

/* What an instruction's target is part of. */
struct reference {
	const char *name; /* NULL if not known */
	u64 offset;	  /* from the start of that */
	/* The function that a branch enters, or that a slot of the GOT points to. */
	struct code_range function;
};

struct listed_instruction {
	struct instruction instruction;
	const char *mnemonic, *operands;
	u8 target_start, target_end; /* as in struct instruction_text */
	bool is_jumped_to;
	u32 jumps_to; /* an index, or NO_INSTRUCTION unless it jumps within the function */
	u32 first_frame, frame_count;
	struct reference target;
};

struct listing {
	struct code_range range;
	u64 address;
	const char *section; /* NULL if not known */
	struct bytes code;
	VECTOR(struct listed_instruction) instructions; /* ascending, and without gaps */
	source_frames frames;				/* of all instructions */
	struct arena arena;
};

/* What one thread keeps from one listing to the next. All zeros is ready for use. */
struct lister {
	struct code_reader code;
	/*
	 * Optional. From run addresses to the code_range that starts there, or to NULL if several
	 * do.
	 */
	const struct table *known_functions;
	struct table slots; /* by the index of an object: a table of what its GOT points to */
	struct arena arena;
};

void lister_deinit(struct lister *lister);

/* Fails with ERROR_NOT_FOUND if no file that passes the rule of evidence has the code. */
MUST_CHECK struct error *listing_init(struct listing *listing, struct lister *lister,
				      const struct code_range *range);
void listing_deinit(struct listing *listing);

/*
 * The index of the instruction that holds the byte at `offset` of the function, or NO_INSTRUCTION.
 */
u32 listing_find(const struct listing *listing, u64 offset);

/* Innermost first, and `frame_count` of them. */
static inline const struct source_frame *
listing_frames(const struct listing *listing, const struct listed_instruction *instruction)
{
	return instruction->frame_count ? &listing->frames.items[instruction->first_frame] : NULL;
}

/* The innermost frame, if it has a file and a line. */
static inline const struct source_frame *listing_line(const struct listing *listing,
						      const struct listed_instruction *instruction)
{
	const struct source_frame *frame = listing_frames(listing, instruction);

	return frame && frame->file && frame->line ? frame : NULL;
}

static inline u64 listing_offset(const struct listing *listing,
				 const struct listed_instruction *instruction)
{
	return instruction->instruction.address - listing->address;
}

/* targets.c */
u64 listed_address(const struct code_range *range);
const char *unnamed_function_name(struct arena *arena, const struct code_range *range);
MUST_CHECK struct error *name_target(struct lister *lister, const struct listing *listing,
				     const struct instruction *instruction,
				     struct reference *target);
