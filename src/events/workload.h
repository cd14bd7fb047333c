/* The command to record. It is forked first and held back until its events are open. */
#pragma once

#include <signal.h>

#include "base/error.h"

/* Its name until the exec, as under perf. */
#define WORKLOAD_NAME "perf-exec"

/* All zeros is no command. */
struct workload {
	pid_t pid;
	const char *name;
	int channel; /* tells the child to go; brings back the errno of a failed exec */
	bool started, ended;
	int wait_status;
	u64 user_time, system_time; /* once it has ended, in nanoseconds, with its children */
};

/* Call before any thread is started. `signal_mask` is the one that the command gets. */
MUST_CHECK struct error *workload_prepare(struct workload *workload, char *const *command,
					  const sigset_t *signal_mask, bool stdout_is_taken);

/* Does not wait for the exec, as the rings may be filling already. */
void workload_start(struct workload *workload);

/* Once it has ended: whether that was because it could not be run. */
MUST_CHECK struct error *workload_check_exec(const struct workload *workload);

/* Does not wait. */
bool workload_has_ended(struct workload *workload);

/* A command that was never started ends without running. */
void workload_deinit(struct workload *workload);

static inline bool workload_is_running(struct workload *workload)
{
	return workload->started && !workload_has_ended(workload);
}
