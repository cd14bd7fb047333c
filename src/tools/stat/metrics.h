/* The figures that can be derived from generic events on any CPU, by perf's names for them. */
#pragma once

#include "base/buffer.h"
#include "base/text.h"

/* Stands for task-clock, or for cpu-clock where CPUs are counted. */
#define METRIC_CLOCK "clock"
#define METRIC_NUMERATORS 2
#define METRIC_MOST_DETAIL 3

struct metric {
	const char *name, *description;
	const char *unit; /* NULL for a plain ratio */

	/* The value is the larger numerator, times the factor, over the denominator. */
	const char *numerators[METRIC_NUMERATORS];
	double factor;
	const char *denominator; /* NULL for the elapsed time, in nanoseconds */

	double bad_above, bad_below; /* 0 for no such limit */
	unsigned int detail;	     /* 0 for the default set */
	bool beside_denominator;     /* it is shown there, and not beside its numerator */
};

/* In the order in which they are shown. It ends with one that has no name. */
extern const struct metric metrics[];

/* "Default", "Default2" and so on. */
const char *metric_group(const struct metric *metric);

void metric_print_formula(const struct metric *metric, struct buffer *out);

/* Whether a list with commas, which may be NULL, has the metric's name or its group's. */
bool metric_is_named(const struct metric *metric, const char *list);

/* Finds an item of such a list that names no metric. */
bool metrics_find_unknown(const char *list, struct text *unknown);
