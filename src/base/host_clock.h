/* The clocks of the machine that we run on, in nanoseconds. */
#pragma once

#include <time.h>

#include "base/common.h"

static inline u64 host_clock(clockid_t clock)
{
	struct timespec now = {};

	clock_gettime(clock, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}
