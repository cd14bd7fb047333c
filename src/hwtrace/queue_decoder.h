/* Feeds one queue's bytes from the file to its format's decoder. One thread at a time. */
#pragma once

#include "hwtrace/flow.h"

struct queue_decoder {
	struct flow flow;
	void *decoder;
	size_t next_fragment;
	u64 fragment_read; /* how much of flow.fragment has been in the window */
	u8 *window;
	size_t used, filled; /* of the window */
	bool ended;
};

MUST_CHECK struct error *queue_decoder_init(struct queue_decoder *decoder,
					    const struct trace *trace,
					    const struct trace_queue *queue, size_t step_limit);

/* Also safe for all zeros, and after a failure to init. */
void queue_decoder_deinit(struct queue_decoder *decoder);

/* Exchanges `run` for the next one. */
MUST_CHECK struct error *queue_decoder_run(struct queue_decoder *decoder, steps *run);
