/* Consecutive items, with everything that they point to kept alive. One thread at a time. */
#pragma once

#include "pipeline/item.h"
#include "state/machine.h"

/* All zeros is empty. */
struct batch {
	u64 number;
	VECTOR(struct item) items;
	VECTOR(struct chunk *) chunks;
	struct scenes scenes;
	size_t input_bytes;
	struct buffer output;
	struct error *failure; /* of the work on it */
};

MUST_CHECK bool batch_hold_new(struct batch *batch, struct chunk *chunk);

/* False when memory runs out. */
MUST_CHECK static inline bool batch_hold(struct batch *batch, struct chunk *chunk)
{
	return (batch->chunks.count && *vector_last(&batch->chunks) == chunk) ||
	       batch_hold_new(batch, chunk);
}

/* These release scenes, so the sequencer must not be running. */
void batch_clear(struct batch *batch);
void batch_deinit(struct batch *batch);
