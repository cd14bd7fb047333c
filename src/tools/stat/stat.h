/*
 * Counts events, as `perf stat` does. The events folder opens them, and this one reads them into a
 * table (table.h), which the caller is shown after each interval and at the end.
 *
 *  - choice.h selects the events: the user's, and those that the metrics need.
 *  - A metric (metrics.h) is a figure that is derived from counts, such as instructions per cycle.
 *  - A place (places.h) is what counts are summed over: everything, a CPU, a core or a thread.
 *  - gauges.h reads each descriptor, scales what was multiplexed, and adds it to its cell.
 *  - timers.h gives the times that perf offers as events.
 *  - keeper.h stores the readings in a recording, and replay.h fills a table from one.
 *  - stat.c runs the command, as often as asked, and keeps the time.
 *
 * For one thread, which must be the only one.
 */
#pragma once

#include "events/events.h"
#include "tools/stat/table.h"

/* Strings are borrowed, and NULL if not given. Times are in nanoseconds, and 0 for none. */
struct stat_options {
	const struct log *log;
	const char *sysfs;
	struct target_options target;
	struct supervisor_options supervision;

	event_requests events;
	const char *metrics;	 /* names of metrics and of their groups, with commas */
	unsigned int detail;	 /* adds the groups of metrics up to this one */
	const char *each_cgroup; /* patterns; every event is counted in each cgroup that matches */
	const char *only_pmu;	 /* of the events that one name stands for, keep this PMU's */
	bool no_events, no_inherit, all_user, all_kernel;

	struct aggregation aggregation;
	bool merges_cores; /* of different kinds */
	bool no_scaling;

	unsigned int runs;	    /* 0 for ever, with a table for each */
	const char *before, *after; /* shell commands, around each run */
	bool syncs;
	u64 interval, timeout;
	unsigned int most_intervals;

	const char *recording; /* where to keep the counts of the one run */
	char *const *command_line;

	/* The table is valid during the call. */
	struct error *(*show)(void *context, const struct stat_table *table);
	void *context;
};

struct stat_session;

/* Works out the target and the attrs, and opens nothing. `options` must outlive the session. */
MUST_CHECK struct error *stat_create(const struct stat_options *options,
				     struct stat_session **session);
void stat_destroy(struct stat_session *session);

const struct selection *stat_selection(const struct stat_session *session);

/* `ending` is that of the last run. */
MUST_CHECK struct error *stat_run(struct stat_session *session, struct ending *ending);
