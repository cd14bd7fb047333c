/*
 * Reads the stacks of running threads beyond the kernel's copies, as soon after their samples as
 * it can. Reading may wait for a lock or a page of the process, so it has a thread of its own.
 *
 * Most samples need no reading, but only unwinding tells, and that comes too late. So the reader
 * learns from each thread's earlier stacks where its outermost frame is (stack_layout.h), and reads
 * only if a copy stops short of that. A thread is read once for each pass over the rings, and
 * reading takes at most half of one CPU.
 *
 * Where a reading is missing, as the thread has ended, may not be read, or was reached too late,
 * the copy of one of its neighbouring samples takes its place, if that holds the outermost frame.
 *
 * A stack changes only while its thread runs, which on a busy machine is a small part of the time.
 * So where some samples come like the ticks of a clock, their count bounds a reading's age too.
 */
#pragma once

#include "tools/record/unwinding/stack_layout.h"

/* One sample's request. Its owner fills in the first six members, and zeroes the rest. */
struct reading_request {
	s32 tid;
	u64 time;		    /* by the samples' clock */
	struct stack_reading *copy; /* the reader sets its times */
	bool is_tick, wants_no_reading;
	bool begins_wait; /* and stack_reader_note_return() will tell of its end */

	struct watched_thread *thread; /* NULL unless it was asked */
	struct bracket bracket;	       /* see stack_reader_await() */
	u64 waited;		       /* from the sample on, as far as is known */
	bool is_pending;
	struct reading_request *next;		 /* of those that are pending */
	struct reading_request *earlier, *later; /* of its thread's */
};

struct stack_reader;

/*
 * Call on the thread that drains the rings, which from then on is woken more promptly. `tick` is
 * how long a thread runs from one tick to the next, or 0 if there are none.
 */
MUST_CHECK struct error *stack_reader_create(struct reading_pool *pool, u64 tick,
					     struct stack_reader **reader);
void stack_reader_destroy(struct stack_reader *reader);

/* These are for the thread that drains the rings. */

/* The request must stay where it is until it has been released. */
MUST_CHECK struct error *stack_reader_ask(struct stack_reader *reader,
					  struct reading_request *request);
/* After each pass over the rings: starts on what was asked for. */
void stack_reader_submit(struct stack_reader *reader);
/* How soon the next pass over the rings should follow. */
u64 stack_reader_pace(const struct stack_reader *reader);
/* For a thread that is back on a CPU at `time`, by the samples' clock. */
void stack_reader_note_return(struct stack_reader *reader, s32 tid, u64 time);
/* For a thread that has ended, or has started another program. */
void stack_reader_forget(struct stack_reader *reader, s32 tid);

/* These are for any thread. */

/* Waits until a submitted request has its readings, if it gets any. */
const struct bracket *stack_reader_await(struct stack_reader *reader,
					 struct reading_request *request);
/* `outcome` is NULL if the sample was not unwound. */
void stack_reader_release(struct stack_reader *reader, struct reading_request *request,
			  const struct unwinding_outcome *outcome);

/* Whether the kernel has ever denied us a reading. */
bool stack_reader_was_refused(const struct stack_reader *reader);
