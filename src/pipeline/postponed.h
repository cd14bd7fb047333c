/*
 * Samples that one worker has put aside, because naming them would mean waiting for symbols that
 * another is loading. The kernel takes some 50 ms to print its own, and a large program can take
 * longer. Their records are copied, so they pin no input. One thread at a time.
 */
#pragma once

#include "pipeline/batch.h"

struct postponed_sample {
	struct item item;
	size_t position; /* in its batch's output */
};

/* A batch that samples were taken from. */
struct postponed_batch {
	struct batch *batch;
	size_t end; /* of its samples, which follow those of the batch before */
};

/* All zeros is empty. */
struct postponed {
	VECTOR(struct postponed_sample) samples;
	VECTOR(struct postponed_batch) batches;
	struct arena records;
	VECTOR(struct scenes) scenes;
	size_t bytes; /* ever taken */
};

/* Whether it is worth asking postponed_offer() about a batch's items. */
bool postponed_is_taking(const struct postponed *postponed, const struct catalog *catalog);

/* Takes the item if it is such a sample. Its text would have come at the end of the batch's. */
MUST_CHECK struct error *postponed_offer(struct postponed *postponed, const struct catalog *catalog,
					 struct batch *batch, const struct item *item, bool *taken);

static inline bool postponed_has_batch(const struct postponed *postponed, const struct batch *batch)
{
	return postponed->batches.count && vector_last(&postponed->batches)->batch == batch;
}

/* Lets that batch be used again at once, by keeping its scenes. Its samples' text will be dropped.
 */
MUST_CHECK struct error *postponed_detach(struct postponed *postponed, struct batch *batch);

/* Once its samples are processed. The scenes stay. */
void postponed_clear(struct postponed *postponed);

/* This releases scenes, so the sequencer must not be running. */
void postponed_deinit(struct postponed *postponed);
