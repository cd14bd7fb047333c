/*
 * The sequencer's stage for a clock. Records go to a timekeeper, and each interval that the clock
 * counts becomes an item: its sample, with the interval's start as the time and its length as the
 * period. An interval without a sample gets one that has no address. One thread at a time.
 */
#pragma once

#include "pipeline/batch.h"
#include "pipeline/session.h"
#include "pipeline/timekeeper.h"

/* All zeros is off. */
struct timing {
	const struct session *session;
	struct machine *machine;
	struct timekeeper timekeeper;
	struct event bare_event; /* gives the layout of the samples that are made up */

	/* During a call. */
	struct batch *batch;
	const struct record *record;
	struct words deferred_callchain;
};

void timing_init(struct timing *timing, const struct session *session, struct machine *machine);
void timing_deinit(struct timing *timing);

static inline bool timing_is_on(const struct timing *timing)
{
	return timing->session;
}

/* For any record, before it changes the machine. */
MUST_CHECK struct error *timing_take(struct timing *timing, struct batch *batch,
				     const struct record *record, struct words deferred_callchain);
MUST_CHECK struct error *timing_finish(struct timing *timing, struct batch *batch);
