/* What `record` is asked to do. Strings are borrowed, and NULL if not given. */
#pragma once

#include "events/events.h"
#include "tools/record/output.h"
#include "tools/record/waiting/waiting.h"

struct switch_options {
	bool on_signal;
	u64 size, interval; /* in bytes and nanoseconds; 0 for never */
	unsigned int max_files;
};

/* A hardware trace that is saved only when asked for. */
struct snapshot_options {
	bool enabled, at_exit;
};

struct record_options {
	const struct log *log;
	const char *sysfs;
	char *const *command_line; /* ours, for the header */

	event_requests events;
	struct sampling_options sampling;
	enum waiting_mode waiting;
	struct target_options target;
	struct supervisor_options supervision;
	size_t ring_size, aux_size; /* powers of two; 0 for the default */
	struct snapshot_options snapshots;
	unsigned int omissions; /* see describe.h */
	unsigned int realtime_priority;
	const char *threads; /* that empty the rings; see lane_plan.h */

	struct record_consumer *consumer; /* if set, no file is written */
	struct output_options output;
	bool timestamp_filename, kcore;
	u64 max_size;
	struct switch_options switching;

	const char *cache;
	bool lists_processes; /* for recorder_processes() */
	bool no_build_id_table, all_build_ids;
};

static inline bool switches_output(const struct switch_options *switching)
{
	return switching->on_signal || switching->size || switching->interval;
}
