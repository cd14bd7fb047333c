/*
 * Samples that one worker has put aside, because naming them would mean waiting for symbols that
 * another is loading. The kernel takes some 50 ms to print its own, and a large program can take
 * longer. Only for views that take samples in any order. One thread at a time.
 */
#pragma once

#include "pipeline/batch.h"

/* All zeros is empty. */
struct postponed {
	VECTOR(struct item) items; /* their records are copies, so that they pin no input */
	struct arena records;
	size_t bytes;
	VECTOR(struct scenes) scenes;
};

/* Takes such samples out of an expanded batch, together with its scenes. */
MUST_CHECK struct error *postponed_take(struct postponed *postponed, const struct catalog *catalog,
					struct batch *batch);

/* Once its items are processed. The scenes stay. */
void postponed_clear(struct postponed *postponed);

/* This releases scenes, so the sequencer must not be running. */
void postponed_deinit(struct postponed *postponed);
