/*
 * The blocks of a mapped part, one for each segment. One thread at a time takes them in order,
 * while any number of others index those that come next.
 */
#pragma once

#include <pthread.h>

#include "formats/perfdata/block.h"
#include "formats/perfdata/mapped_part.h"

#define MAPPED_BLOCKS_MOST_AHEAD 64

/* Must not move once initialized. */
struct mapped_blocks {
	struct mapped_part part;
	bool ordered;
	size_t ahead;
	u64 offset; /* of the first record that is in no block taken so far */

	pthread_mutex_t lock; /* for the rest */
	pthread_cond_t indexed;
	size_t taken, claimed, count; /* of segments */
	size_t usual_entries;
	struct indexed_segment {
		bool done, failed;
		struct segment_walk walk;
		struct block *block;	      /* NULL if it has no records */
	} segments[MAPPED_BLOCKS_MOST_AHEAD]; /* by number, modulo their count */
};

/* Up to `ahead` blocks are indexed before they are taken. */
void mapped_blocks_init(struct mapped_blocks *blocks, const struct recording *recording,
			size_t part, bool ordered, size_t ahead);
void mapped_blocks_deinit(struct mapped_blocks *blocks);

/* Indexes one more block. False if enough are ready. Any thread may call. */
bool mapped_blocks_index_ahead(struct mapped_blocks *blocks);

/* Gives NULL once the plain records have ended, which they did at `offset`. */
MUST_CHECK struct error *mapped_blocks_take(struct mapped_blocks *blocks, struct block **block);
