/*
 * One run of a view over a session, for the commands and the library alike.
 *
 * All workers do the same. Each indexes input ahead, takes its turn at the sequencer to fill a
 * batch, works through that batch while it is still in its cache, and hands in the outcome
 * (outbox.h).
 */
#pragma once

#include "pipeline/session.h"

struct driver;

MUST_CHECK struct error *driver_open(struct session *session, struct view *view,
				     unsigned int workers, struct driver **driver);

/* Takes the variable's address, so that it can serve as a cleanup. */
void driver_close(struct driver **variable);

/* Does all the work. The caller's thread is one of the workers. */
void driver_run(struct driver *driver);

/*
 * In place of that, for a caller that pulls: passes one more item to the view, whose output is not
 * emitted. The item stays valid until the next step. False once the run has ended or failed.
 */
bool driver_step(struct driver *driver);

/* Merges the workers' results and the session's tally, and gives the outcome; see session_run(). */
MUST_CHECK struct error *driver_finish(struct driver *driver);
