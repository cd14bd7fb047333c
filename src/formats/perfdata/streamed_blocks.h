/*
 * The blocks of what can only be read from front to back: a pipe, compressed records, whatever
 * follows damage. Reading, expanding and indexing can run ahead on a thread of their own. One
 * thread at a time takes the blocks.
 */
#pragma once

#include <pthread.h>

#include "formats/perfdata/block.h"
#include "formats/perfdata/stream.h"

#define STREAMED_BLOCKS_AHEAD 64

/* Must not move once initialized. */
struct streamed_blocks {
	struct stream stream;
	struct record next; /* read, but in no block yet; `data` is NULL if there is none */
	bool ordered, wants_thread, has_thread;
	pthread_t thread;

	pthread_mutex_t lock; /* for the rest */
	pthread_cond_t changed;
	struct streamed_block {
		struct block *block; /* NULL at the end */
		bool defines; /* it is one record, which adds to the recording's definitions */
		struct error *error;
	} queue[STREAMED_BLOCKS_AHEAD];
	u64 queued, taken;
	bool paused, closing;
};

void streamed_blocks_init(struct streamed_blocks *blocks, struct recording *recording, size_t part,
			  struct stream_options options, bool ordered, bool read_ahead);
void streamed_blocks_deinit(struct streamed_blocks *blocks);

/* Gives NULL at the end, together with any damage that was met. Call it no more after that. */
MUST_CHECK struct error *streamed_blocks_take(struct streamed_blocks *blocks, struct block **block);
