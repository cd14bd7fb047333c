/*
 * Lets a caller pull the output of a run that has many workers. The run gets a thread of its own,
 * and each batch waits in its view's `emit` until the caller has taken the one before it.
 */
#pragma once

#include "pipeline/driver.h"

struct relay;

/* Sets `*relay` before it starts the thread, so that `emit` can use it. */
MUST_CHECK struct error *relay_start(struct driver *driver, struct relay **relay);

/* For the view's `emit`. */
MUST_CHECK struct error *relay_put(struct relay *relay, struct bytes output);

/* Replaces the contents of `output` with the next batch's. False once the run has ended. */
bool relay_take(struct relay *relay, struct buffer *output);

/* Ends the run if need be, waits for it, and frees the relay. Accepts NULL. */
void relay_stop(struct relay *relay);
