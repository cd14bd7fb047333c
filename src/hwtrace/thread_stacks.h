/* The calls that a traced thread is in, and the branches that it took last. */
#pragma once

#include "hwtrace/step.h"

/* Deeper calls push the outermost half out. */
#define MAX_CALL_DEPTH 4096

struct call {
	u64 return_address;
	u8 mode;
	bool is_exception;
};

typedef VECTOR(struct call) call_stack;

/* Follows a step's branch, and gives the depth for struct trace_detail. */
MUST_CHECK struct error *call_stack_follow(call_stack *stack, const struct step *step, u16 *depth);

struct taken_branch {
	u64 from, to;
	u32 flags; /* enum trace_flag */
	u16 cycles;
	u8 type; /* as in a sample's branch stack */
};

/* All zeros is empty. */
struct branch_ring {
	struct taken_branch *branches;
	u32 count, newest;
};

/* `capacity` is the same in every call. */
MUST_CHECK struct error *branch_ring_add(struct branch_ring *ring, u32 capacity,
					 struct taken_branch branch);

static inline const struct taken_branch *branch_ring_at(const struct branch_ring *ring,
							u32 capacity, u32 age)
{
	return &ring->branches[ring->newest >= age ? ring->newest - age :
						     ring->newest + capacity - age];
}
