/* The target's user and system time, from /proc. They grow in ticks, usually of 10 ms. */
#pragma once

#include "base/table.h"
#include "events/selection.h"
#include "events/target.h"

/*
 * Sets TIMER_USER and TIMER_SYSTEM to the totals so far, in nanoseconds. A task's times leave /proc
 * with it, so `last_seen`, which is empty at first, keeps them from one call to the next.
 */
MUST_CHECK struct error *timers_read(const struct target *target, struct table *last_seen,
				     u64 timers[TIMER_COUNT]);
