/*
 * The stack copies of the samples that are on their way through the pipeline. A copy is large, and
 * the pipeline would move it several times, so it waits here and its sample carries a ticket.
 * Any thread may call.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/table.h"
#include "tools/record/unwinding/stack_reader.h"

struct held_stack {
	struct reading_request request;
	u64 known_registers; /* by the kernel's numbers */
	bool is_full;	     /* the copy ends because it may be no larger */
	bool is_shortened;   /* we kept less of it than we were given */
	size_t size;
	u8 copy[];
};

/* All zeros is empty. */
struct held_stacks {
	pthread_mutex_t lock;
	struct table by_ticket;
	u64 last_ticket;
	atomic_size_t size; /* of all that are here */
};

/* Makes a held stack with a copy of the bytes, and its other members zero. */
MUST_CHECK struct error *held_stacks_add(struct held_stacks *stacks, struct bytes copy,
					 struct held_stack **stack, u64 *ticket);

/* The caller's to free. NULL if there is none. */
struct held_stack *held_stacks_take(struct held_stacks *stacks, u64 ticket);

/* Frees those that nobody took, as after a failure. `reader` may be NULL. */
void held_stacks_deinit(struct held_stacks *stacks, struct stack_reader *reader);
