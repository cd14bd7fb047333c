/* The target's user and system time, from /proc. They grow in ticks, usually of 10 ms. */
#pragma once

#include "events/selection.h"
#include "events/target.h"

/* Sets TIMER_USER and TIMER_SYSTEM to the totals so far, in nanoseconds. */
void timers_read(const struct target *target, u64 timers[TIMER_COUNT]);
