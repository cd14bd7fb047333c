/* What /proc says about a running process, which is how its JIT files are found and trusted. */
#pragma once

#include <sys/stat.h>
#include <time.h>

#include "base/text.h"

/* File times are coarse, and the samples' clock drifts from the wall clock. */
#define CLOCK_SLACK ((s64)NSEC_PER_SEC)

struct live_process {
	s32 inner_pid;	     /* in its own pid namespace */
	u32 user, file_user; /* its real user, and the one that owns the files it makes */
	s64 started;	     /* by the wall clock, in nanoseconds */
	bool has_other_root;
};

/* False if no such process runs, or /proc hides it. */
bool live_process_find(s32 pid, struct live_process *process);

/*
 * Anybody can write to /tmp, and an earlier process may have had the same number. So a perf map
 * counts only if it has a trusted owner, and does not predate its process.
 */
bool live_process_trusts_owner(const struct live_process *process, u32 owner);
bool file_predates_process(const struct stat *status, s64 started);

/* As proc(5) numbers them. */
enum task_stat_field {
	TASK_STAT_STATE = 3,
	TASK_STAT_PARENT = 4,
	TASK_STAT_USER_TIME = 14, /* then the system time, and both again for its children */
	TASK_STAT_START_TIME = 22,
	TASK_STAT_MEMORY_SIZE = 23,
	TASK_STAT_CPU = 39,
};

/* A field of a task's stat file; empty if there is none. */
struct text task_stat_field(const char *line, enum task_stat_field number);

/* When this machine booted, by the wall clock, in nanoseconds. */
s64 boot_time(void);

static inline s64 timespec_nanoseconds(struct timespec time)
{
	return (u64)time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}
