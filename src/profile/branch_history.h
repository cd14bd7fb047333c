/*
 * A sample's branch stack as the way that led to it. A loop appears once, with its number of turns.
 * The stack of such a sample is the sampled address, then the target and the source of each step
 * from the newest on, and then the callers that no step has shown.
 */
#pragma once

#include "pipeline/resolver.h"
#include "profile/profile.h"

/* It is compared byte by byte, so its padding is zero. */
struct branch_history {
	u32 count;
	struct branch_step {
		struct profile_branch branch;
		u16 index; /* in the sample's branch stack */
		/* On the newest step of a loop: how often it ran, and the cycles of all that. */
		u16 turns;
		u32 loop_cycles;
	} steps[];
};

static inline size_t branch_history_size(const struct branch_history *history)
{
	return sizeof(*history) + history->count * sizeof(*history->steps);
}

struct profile_branch profile_branch_of(struct branch branch);

/* Leaves a struct branch_history in the buffer. */
void branch_history_write(const struct sample *sample, struct buffer *out);

typedef VECTOR(struct frame) history_frames;

/* Replaces a call chain, which may be empty, by the stack described above. */
MUST_CHECK struct error *branch_history_trace(const struct branch_history *history,
					      struct resolver *resolver, const struct item *item,
					      const struct sample *sample, struct frame leaf,
					      history_frames *room, struct stack *stack);
