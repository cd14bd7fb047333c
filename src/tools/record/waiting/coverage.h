/*
 * The stage that keeps waits to the times and the CPUs that are recorded. The kernel's switch
 * records go on during a pause, and come from all CPUs. A thread's time counts while it runs on one
 * of the target's CPUs, and while it waits after that. Where it stops counting, this writes a
 * record that says so (pipeline/switch_marks.h), and it leaves out the thread's records from there
 * on. After a pause it says what each thread is doing. The records must come in order of time.
 */
#pragma once

#include "base/table.h"
#include "events/destination.h"
#include "events/host/number_set.h"

/* All zeros is safe to deinit. */
struct coverage_stage {
	struct destination destination;
	struct destination *next;
	/* Its owner sets these before the first record. */
	const struct events *events;
	const struct event *switches;
	const number_set *cpus; /* NULL for all */
	bool is_paused;		/* at the time of the latest record */

	VECTOR(u64) turns;    /* when pauses begin and end that no record has reached yet */
	struct table threads; /* by tid */
	struct composer out;
};

void coverage_stage_init(struct coverage_stage *stage, struct destination *next);
void coverage_stage_deinit(struct coverage_stage *stage);

/* Begins or ends a pause at `time`, by the samples' clock, unless that changes nothing. */
MUST_CHECK struct error *coverage_stage_pause(struct coverage_stage *stage, bool pauses, u64 time);
