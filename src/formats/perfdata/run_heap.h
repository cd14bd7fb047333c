/*
 * Records that wait for their turn. A ring buffer's records are already in order, so they are kept
 * as runs, in place, and the heap holds one entry for each run rather than for each record.
 */
#pragma once

#include "formats/perfdata/block.h"

/* What is left of a run in a block. Never empty. */
struct sorted_run {
	u64 time;    /* of its first entry */
	u64 arrival; /* orders equal times */
	const struct block_entry *at, *end;
	struct block *block;
	size_t tag; /* for whoever has it */
};

/* A binary heap with the earliest run first; a sorted array is one too. */
typedef VECTOR(struct sorted_run) run_heap;

/* False when memory runs out. */
MUST_CHECK bool run_heap_add(run_heap *heap, struct sorted_run run);

void run_heap_sink_first(struct sorted_run *runs, size_t count);

/* Drops `entries` from the earliest of `*count` runs, and the run itself if that empties it. */
static inline void run_heap_advance(struct sorted_run *runs, size_t *count, size_t entries)
{
	runs->at += entries;
	if (likely(runs->at < runs->end))
		runs->time = runs->at->time;
	else
		*runs = runs[--*count];
	if (*count > 1)
		run_heap_sink_first(runs, *count);
}
