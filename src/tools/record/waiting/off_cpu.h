/*
 * The stage that writes perf's offcpu-time event: one sample at the end of each wait in which a
 * thread was blocked, with the wait's length as its period. It takes the place of the switch
 * samples and records, of which each thread's must come in order of time.
 */
#pragma once

#include "events/destination.h"
#include "pipeline/timekeeper.h"

/* All zeros is safe to deinit. */
struct off_cpu_stage {
	struct destination destination;
	struct destination *next;
	const struct events *events;
	struct timekeeper timekeeper;
	struct composer out;
};

void off_cpu_stage_init(struct off_cpu_stage *stage, struct destination *next);

/* Before the first record: the events of the stage before it, which is created later. */
void off_cpu_stage_set_events(struct off_cpu_stage *stage, const struct events *events,
			      const struct event *switches);
void off_cpu_stage_deinit(struct off_cpu_stage *stage);
