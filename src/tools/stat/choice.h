/* Which events are counted, and with what attrs. */
#pragma once

#include "tools/stat/stat.h"

/* All zeros is safe to deinit. */
struct stat_choice {
	struct selection selection;
	u32 users_names;   /* events from this typed name on were added for the metrics */
	const char *clock; /* what METRIC_CLOCK stands for */
	VECTOR(struct chosen_metric {
		const struct metric *metric;
		bool was_named; /* and so is shown with all its events, even if it is unsupported */
	}) metrics;
};

/* May turn the target into all CPUs, if only they can count the events. */
MUST_CHECK struct error *stat_choice_init(struct stat_choice *choice,
					  const struct stat_options *options, struct target *target,
					  struct host *host);
void stat_choice_deinit(struct stat_choice *choice);

/* The event that one of a metric's operands stands for. */
static inline const char *stat_choice_operand(const struct stat_choice *choice, const char *name)
{
	return strcmp(name, METRIC_CLOCK) == 0 ? choice->clock : name;
}
