/* What a thread's earlier stacks have shown about where the next reading should look. */
#pragma once

#include "tools/record/unwinding/join.h"

/* What became of a sample. */
struct unwinding_outcome {
	struct unwound_stack stack;
	bool copy_was_short, is_joined;
	struct join_findings findings; /* if the copy was short */
};

/* All zeros knows nothing. */
struct stack_layout {
	u64 root;		    /* the stack pointer of the latest outermost frame */
	bool root_is_steady;	    /* the last two were the same, so it does not switch stacks */
	bool copy_sufficed;	    /* for the latest stack */
	u64 wanted;		    /* where the latest stack missed a word; else 0 */
	struct stack_range hole;    /* the inside of a huge frame, which no unwinding reads */
	struct stack_range mapping; /* of the memory that held the stack; the caller sets this */
	u64 steady_since, steady_until; /* its readings have named the same callers; 0 if not */
	float conflict_share;		/* of its recent pairs of readings */
};

void stack_layout_learn(struct stack_layout *layout, const struct unwinding_outcome *outcome,
			u64 time);

static inline bool stack_layout_knows_mapping(const struct stack_layout *layout, u64 sp)
{
	return sp >= layout->mapping.start && sp < layout->mapping.end;
}

/* Whether a sample with this copy of the stack is likely to need more. */
bool stack_layout_needs_reading(const struct stack_layout *layout, struct stack_range copy);

/* Where the reading for such a sample ends; 0 if there is nothing to read. */
u64 stack_layout_reading_end(const struct stack_layout *layout, struct stack_range copy);

/* How far from a sample its readings may be taken. */
u64 stack_layout_reach(const struct stack_layout *layout);

/* See struct bracket for these two. */
u64 stack_layout_lone_reach(const struct stack_layout *layout);
bool stack_layout_is_restless(const struct stack_layout *layout);

#define LONGEST_REACH (NSEC_PER_SEC / 10)
