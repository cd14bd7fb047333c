/*
 * The stage that sees to it that long waits have stacks, and that short ones cost little. It
 * follows the switch records on their way to the unwinding stage, on the thread that drains the
 * rings.
 *
 * A thread may wake while its stack is being read. So a reading is kept until the rings have been
 * drained once more, and is dropped if a switch record then falls within it.
 */
#pragma once

#include "events/target.h"
#include "tools/record/unwinding/unwinding.h"
#include "tools/record/waiting/coverage.h"

struct wait_watcher_options {
	const struct log *log;
	const struct selection *selection;
	const struct selected_event *switches; /* open */
	const struct events *events;
	struct unwinding_stage *unwinding; /* is the next destination */
	struct coverage_stage *coverage;
};

struct wait_watcher;

MUST_CHECK struct error *wait_watcher_create(const struct wait_watcher_options *options,
					     struct wait_watcher **watcher);

/* Warns if stacks could not be read. */
void wait_watcher_destroy(struct wait_watcher *watcher);

struct destination *wait_watcher_destination(struct wait_watcher *watcher);

/* Call after the events were disabled, and before they are enabled again. */
MUST_CHECK struct error *wait_watcher_pause(struct wait_watcher *watcher, bool pauses);

/* The rest accept NULL, for a recording without waits. */

/* Once sampling has started: finds the target's threads that are blocked already. */
MUST_CHECK struct error *wait_watcher_start(struct wait_watcher *watcher,
					    const struct target *target);

/*
 * Call after each pass over the rings, and make one by the deadline, on the monotonic clock. Sets
 * *wrote if it has made up records since the last call, as the round must then end.
 */
MUST_CHECK struct error *wait_watcher_look(struct wait_watcher *watcher, bool *wrote);
u64 wait_watcher_deadline(const struct wait_watcher *watcher);

/* After the last pass: ends the waits that are still going on. */
MUST_CHECK struct error *wait_watcher_stop(struct wait_watcher *watcher);

/* How many samples it has made up. */
u64 wait_watcher_samples(const struct wait_watcher *watcher);

/* Says again which threads are waiting, for where a file ends or begins. */
MUST_CHECK struct error *wait_watcher_describe(struct wait_watcher *watcher);
