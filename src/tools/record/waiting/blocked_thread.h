/* A thread that is off its CPU, as /proc shows it. Nothing here disturbs the thread. */
#pragma once

#include "tools/record/waiting/switch_samples.h"

/* Any user may ask this. Gives the CPU that it last ran on. */
bool thread_is_blocked(s32 tid, u32 *cpu);

/* False if it is running or has ended, or with errno EPERM or EACCES if we may not trace it. */
MUST_CHECK bool thread_find_resting_place(s32 pid, s32 tid, struct resting_place *place);
