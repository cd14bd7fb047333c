/*
 * The stack copies of the samples that are on their way through the pipeline. A copy is large, and
 * the pipeline would move it several times, so it waits here and its sample carries a ticket.
 * Any thread may call.
 */
#pragma once

#include "base/table.h"
#include "tools/record/unwinding/stack_reader.h"

struct held_stack {
	struct stack_reading *copy;
	struct reading_request request;
	u64 known_registers; /* by the kernel's numbers */
	bool is_full;	     /* the copy ends because it may be no larger */
	bool is_shortened;   /* we kept less of it than we were given */
};

/* Its owner sets `pool`, and zeroes the rest. */
struct held_stacks {
	struct reading_pool *pool;
	pthread_mutex_t lock;
	struct table by_ticket;
	u64 last_ticket;
};

/* Makes a held stack with a copy of the bytes that lay at `sp`, and its other members zero. */
MUST_CHECK struct error *held_stacks_add(struct held_stacks *stacks, u64 sp, struct bytes copy,
					 struct held_stack **stack, u64 *ticket);

/* The caller's to destroy. NULL if there is none. */
struct held_stack *held_stacks_take(struct held_stacks *stacks, u64 ticket);
void held_stack_destroy(struct held_stacks *stacks, struct held_stack *stack);

/* Frees those that nobody took, as after a failure. `reader` may be NULL. */
void held_stacks_deinit(struct held_stacks *stacks, struct stack_reader *reader);
