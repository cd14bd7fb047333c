/*
 * The parallel stage. All workers are alike: each takes its turn at the sequencer to fill a batch,
 * works through that batch while it is still in its cache, and emits it when those before it are
 * out.
 */
#pragma once

#include "pipeline/sequencer.h"

/* The caller's thread is one of the `jobs`. Adds to the session's tally. */
MUST_CHECK struct error *workers_run(struct sequencer *sequencer, struct view *view,
				     unsigned int jobs);
