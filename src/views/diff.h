/* Two profiles side by side, function by function, with the largest changes first. */
#pragma once

#include "profile/group.h"
#include "views/drawing.h"

/* A change within this many standard deviations of the sampling counts as noise. */
#define DIFF_NOISE_DEVIATIONS 3

/* What diff_columns() shows for each recording but the first, which is the baseline. */
struct computation {
	enum {
		COMPUTE_DELTA_ABS,
		COMPUTE_DELTA,
		COMPUTE_RATIO,
		COMPUTE_WEIGHTED,
		COMPUTE_CYCLES, /* a row for each block of a function; see diff_blocks.h */
	} kind;
	u64 weights[2];			/* of the baseline's period, and of the other's */
	const struct profile *branches; /* of the same inputs, for the cycles */
};

MUST_CHECK drawing_writer diff_table;

/* Any number of profiles, in the layout of `perf diff`. */
MUST_CHECK drawing_writer diff_columns;

/*
 * The variance that sampling gives a sum of an event's weights in one input, divided by that sum.
 * The page, which sums whatever is selected, is given this too.
 */
double diff_dispersion(const struct drawing *drawing, u32 event, u32 input);

/* Sums the drawing's event by function, with a series for each input. */
MUST_CHECK struct error *diff_group(const struct drawing *drawing, struct groups *groups);

static inline const char *diff_object_name(const struct profile_function *function)
{
	return function->object_name ?: "[unknown]";
}
