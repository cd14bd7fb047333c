/*
 * The view that does the unwinding. It turns each sample that carries a ticket into one with a
 * plain chain, passes all other records on, and gathers the result for the stage to take.
 */
#pragma once

#include "pipeline/view.h"
#include "tools/record/unwinding/held_stacks.h"

/* Its owner fills in the first four members, and zeroes the rest. */
struct converter {
	enum arch arch;
	const struct events *written; /* as the result has them; see event_was_unwound() */
	struct held_stacks *stacks;
	struct stack_reader *reader; /* NULL if stacks are not joined */

	struct view view;
	pthread_mutex_t lock;
	struct buffer converted;
	u64 ends[STACK_END_COUNT]; /* of the parts that are over */
};

void converter_init(struct converter *converter);
void converter_deinit(struct converter *converter);

/* Exchanges an empty buffer for the records that are ready. Any thread may call. */
void converter_take(struct converter *converter, struct buffer *records);
