/*
 * Cuts each thread's life into intervals in which it ran, waited for a CPU or was blocked, and
 * finds the sample whose stack stands for each. It takes records in order of time, on one thread.
 *
 * The kernel's switch records say when a thread left a CPU and when it came back. A wait's stack is
 * that of the switch sample just before it, or of one that a recorder took during it. A wait is
 * told when it ends, or when the recording does. Where a thread blocks too often for each wait to
 * be sampled, a sample also stands for the thread's next waits of about the same length, and these
 * are told as THREAD_BLOCKED_ALIKE.
 *
 * Running time goes to the samples of the running event. A clock's sample gets its period, and any
 * other the time that its thread has run since the last one. Time that no sample accounts for is
 * told without one, in sums, so that a thread's intervals add up to its life.
 */
#pragma once

#include "formats/perfdata/sample.h"
#include "pipeline/clock.h"
#include "pipeline/switch_marks.h"

struct interval {
	s32 pid, tid;
	u32 cpu;
	enum thread_state state;
	u64 start, length;	     /* the length is never 0 */
	const struct record *sample; /* may be NULL; hold its chunk to keep it */
};

/* Set the first two fields, and zero the others. */
struct timekeeper {
	struct time_sources sources;
	struct error *(*tell)(struct timekeeper *timekeeper, const struct interval *interval);

	struct table threads; /* by tid */
	struct table ended;   /* the tids of those that have exited, if whole CPUs are recorded */
	u64 now;	      /* of the latest record */
};

/* For any record. A thread's last intervals are told at its RECORD_EXIT. */
MUST_CHECK struct error *timekeeper_take(struct timekeeper *timekeeper,
					 const struct record *record);

/* Ends the intervals that are still open, and forgets all threads. */
MUST_CHECK struct error *timekeeper_finish(struct timekeeper *timekeeper);

void timekeeper_deinit(struct timekeeper *timekeeper);

static inline bool record_is_switch(const struct record *record)
{
	return record->type == RECORD_SWITCH || record->type == RECORD_SWITCH_CPU_WIDE;
}

/* What a switch record leaves its thread in. */
static inline enum thread_state switch_record_state(const struct record *record)
{
	if (!(record->misc & MISC_SWITCH_OUT))
		return record->misc & MARK_UNTIMED ? THREAD_UNTIMED : THREAD_RUNNING;
	return record->misc & MISC_SWITCH_OUT_PREEMPT ? THREAD_RUNNABLE : THREAD_BLOCKED;
}
