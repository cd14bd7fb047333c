/*
 * Runs the decoders. Each queue is decoded at most one run of steps ahead of its reader, so memory
 * does not grow with the trace, and the runs are the same whichever thread makes them.
 */
#pragma once

#include "hwtrace/step.h"
#include "hwtrace/trace.h"

struct decoding;

/* With one job, the caller of decoding_next() does all the work. */
MUST_CHECK struct error *decoding_start(const struct trace *trace, unsigned int jobs,
					struct decoding **decoding);
void decoding_stop(struct decoding *decoding);

/* Exchanges `run` for the queue's next one. The last step of its last run is a STEP_END. */
MUST_CHECK struct error *decoding_next(struct decoding *decoding, size_t queue, steps *run);
