/*
 * Joins two of the scheduler's tracepoints. A sched_stat_* sample says how long a task waited, but
 * has the stack of whoever woke it. It is replaced by that task's last sched_switch sample, which
 * has the stack at which the task stopped, with the wait as its period.
 */
#pragma once

#include "tools/inject/inject.h"

MUST_CHECK struct error *inject_sched_stat(struct inject *inject);
