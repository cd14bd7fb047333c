/* What /proc says about a running process, which is how its JIT files are found and trusted. */
#pragma once

#include <time.h>

#include "base/common.h"

struct live_process {
	s32 inner_pid;	     /* in its own pid namespace */
	u32 user, file_user; /* its real user, and the one that owns the files it makes */
	s64 started;	     /* by the wall clock, in nanoseconds */
	bool has_other_root;
};

/* False if no such process runs, or /proc hides it. */
bool live_process_find(s32 pid, struct live_process *process);

/* When this machine booted, by the wall clock, in nanoseconds. */
s64 boot_time(void);

static inline s64 timespec_nanoseconds(struct timespec time)
{
	return (u64)time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}
