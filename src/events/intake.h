/*
 * The first stage after a ring, which the sampler puts before any destination. It keeps the totals,
 * and leaves out the records that would give wrong names. It is never committed.
 */
#pragma once

#include "events/sampler.h"

struct intake {
	struct destination destination;
	struct destination *next;
	const struct events *events;
	struct sampler_totals *totals;
	number_set *processes; /* if not NULL, each new process is added */
	bool hides_losses;     /* the ring that is being drained may overflow */
	bool wrote;
};

struct intake intake_before(struct destination *next, const struct events *events,
			    struct sampler_totals *totals, number_set *processes);
