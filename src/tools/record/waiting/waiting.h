/*
 * Records the time that threads wait. The kernel's switch records say when each thread left a CPU
 * and when it came back, and any user may have them. What takes work is the stack of each wait:
 *
 *  - With the right to see the kernel, a context switch event samples the thread as it leaves. That
 *    copies a stack each time, so the event is switched off whenever it exceeds a budget. Until
 *    we get to do that, its samples overflow rings of their own, and push nothing else out.
 *  - A blocked thread's stack stands still. Where the kernel gave no sample, the watcher
 *    (watcher.h) reads that stack from outside (blocked_thread.h), and makes up a sample of the
 *    same event (switch_samples.h). The thread is never stopped or signalled.
 *  - A wait that got neither keeps its time, which the switch records tell.
 *
 * After the unwinding, the records are in order of time. There, those of the times and CPUs that
 * are not recorded are left out (coverage.h), and a flood of them is added up (thinning.h).
 *
 * For the wall clock that is all, and the reader adds up the times (pipeline/timekeeper.h). For
 * perf's offcpu-time event, a last stage does so at once (off_cpu.h).
 */
#pragma once

#include "events/selection.h"

enum waiting_mode {
	WAITING_UNRECORDED,
	WAITING_WALL,
	WAITING_OFF_CPU,
};

/* Adds the context switch event, before the selection is configured. */
MUST_CHECK struct error *waiting_select(struct selection *selection, enum waiting_mode mode,
					struct selected_event **switches);

/* Once that event has its cgroup: adds one that brings the switch records of just that cgroup. */
MUST_CHECK struct error *waiting_keep_to_cgroup(struct selection *selection,
						const struct selected_event *switches);

/* What recording waits takes besides. */
void waiting_complete_sampling(enum waiting_mode mode, bool has_cgroup,
			       struct sampling_options *sampling);
