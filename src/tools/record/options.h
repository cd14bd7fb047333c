/* What `record` is asked to do. Strings are borrowed, and NULL if not given. */
#pragma once

#include <signal.h>

#include "events/sampling.h"
#include "events/target.h"
#include "tools/record/output.h"

#define NSEC_PER_MSEC UINT64_C(1000000)

/* One -e, with the --filter and --exclude-perf that follow it. */
struct event_request {
	const char *list, *filter;
	bool excludes_recorder;
};

typedef VECTOR(struct event_request) event_requests;

struct pause_options {
	bool starts_paused;
	VECTOR(u64) toggles; /* nanoseconds after the start, ascending */
};

struct switch_options {
	bool on_signal;
	u64 size, interval; /* in bytes and nanoseconds; 0 for never */
	unsigned int max_files;
};

/* A hardware trace that is saved only when asked for. */
struct snapshot_options {
	bool enabled, at_exit;
};

/* Parts of the state at the start that are not synthesized. */
enum omission {
	OMIT_TASKS = 1 << 0,
	OMIT_MAPPINGS = 1 << 1,
	OMIT_CGROUPS = 1 << 2,
};

struct record_options {
	const struct log *log;
	const char *sysfs;
	char *const *command;	   /* NULL for none */
	char *const *command_line; /* ours, for the header */

	event_requests events;
	struct sampling_options sampling;
	struct target_options target;
	size_t ring_size, aux_size; /* powers of two; 0 for the default */
	struct snapshot_options snapshots;
	unsigned int omissions;
	unsigned int realtime_priority;

	struct output_options output;
	bool timestamp_filename, kcore;
	u64 max_size;
	struct switch_options switching;
	struct pause_options pausing;
	const char *control;

	const char *cache;
	bool no_build_id_table, all_build_ids;

	/*
	 * A signalfd. SIGCHLD says that the command may have ended and SIGUSR2 switches the output;
	 * SIGPIPE and SIGXFSZ are ignored, as the write fails too; any other ends the recording.
	 */
	int signal_fd;
	sigset_t command_signal_mask;
};

static inline bool switches_output(const struct switch_options *switching)
{
	return switching->on_signal || switching->size || switching->interval;
}
