/*
 * Consecutive items, with everything that they point to kept alive. One thread at a time.
 *
 * The sequencer makes few of the items itself. For a slice of samples it only leaves room, and
 * notes the slice's runs and each thread's scene; the worker then merges them with batch_expand().
 */
#pragma once

#include "formats/perfdata/run_heap.h"
#include "pipeline/item.h"
#include "state/machine.h"

struct batch_slice {
	size_t first_item, first_run, run_count;
};

/* All zeros is empty. */
struct batch {
	u64 first_sequence;
	VECTOR(struct item) items;
	VECTOR(struct chunk *) chunks;
	struct scenes scenes;
	size_t input_bytes;

	VECTOR(struct batch_slice) slices;
	/* A run's tag is where its scenes begin: one for each `thread_samples` of its entries. */
	run_heap runs;
	VECTOR(const struct scene *) run_scenes;
};

MUST_CHECK bool batch_hold_new(struct batch *batch, struct chunk *chunk);

/* False when memory runs out. */
MUST_CHECK static inline bool batch_hold(struct batch *batch, struct chunk *chunk)
{
	return (batch->chunks.count && *vector_last(&batch->chunks) == chunk) ||
	       batch_hold_new(batch, chunk);
}

/* Copies the item, gives it its place in the sequence, and holds its record. */
MUST_CHECK struct error *batch_add(struct batch *batch, const struct item *item);

/* These make the items of slices, but for their records' `misc`. The first gives them no scenes. */
void batch_expand_slice(struct batch *batch, struct batch_slice slice);
void batch_expand(struct batch *batch);

/* Lets go of the records, which can be slow. The sequencer may be running. */
void batch_release_input(struct batch *batch);

/* These release scenes, so the sequencer must not be running. */
void batch_clear(struct batch *batch);
void batch_deinit(struct batch *batch);
