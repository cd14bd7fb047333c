/*
 * The stage that bounds the room which switch records take. While waits without a sample come
 * faster than a budget allows, it adds up each thread's, by their class (pipeline/switch_marks.h),
 * and writes each sum as one wait. The sums lie side by side, and end where the last of their waits
 * did. They never reach across one of the thread's samples, or the end of a round.
 *
 * So every reader gets the same totals as from the kernel's records, and only the order of a
 * thread's states within a round is lost. The records must come in order of time.
 */
#pragma once

#include "base/table.h"
#include "events/destination.h"

/* All zeros is safe to deinit. */
struct thinning_stage {
	struct destination destination;
	struct destination *next;
	/* Its owner sets these before the first record. */
	const struct events *events;
	const struct event *switches;

	struct table threads; /* by tid: those that this round has seen */
	u64 paid;	      /* the time by which the waits written so far are paid for */
	struct composer out;
};

void thinning_stage_init(struct thinning_stage *stage, struct destination *next);
void thinning_stage_deinit(struct thinning_stage *stage);
