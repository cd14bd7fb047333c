/*
 * The kernel's default clock for samples cannot be read from user space. The record that reaches us
 * soonest gives the best bound on its distance from one that can. One thread uses each.
 */
#pragma once

#include "base/common.h"

/* The two clocks may drift apart by one part in so many. */
#define SAMPLE_CLOCK_DRIFT_RATIO 4096

/* Starts zeroed. */
struct sample_clock {
	s64 offset; /* our clock less the samples' */
	u64 checked;
};

/* The latest that a record of that time can have been made, by the clock that now shows `now`. */
static inline u64 sample_clock_convert(struct sample_clock *clock, u64 time, u64 now)
{
	s64 bound = now - time;

	if (clock->checked)
		clock->offset += (now - clock->checked) / SAMPLE_CLOCK_DRIFT_RATIO;
	if (!clock->checked || bound < clock->offset)
		clock->offset = bound;
	clock->checked = now;
	return time + clock->offset;
}
