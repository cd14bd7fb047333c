/*
 * Records that wait for their turn. A ring buffer's records are already in order, so they are kept
 * as runs, in place, and the heap holds one entry for each run rather than for each record.
 */
#pragma once

#include "formats/perfdata/block.h"

#define MOST_RUNS_PER_SLICE 1024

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

static inline bool run_precedes(const struct sorted_run *a, const struct sorted_run *b)
{
	return a->time != b->time ? a->time < b->time : a->arrival < b->arrival;
}

/* Drops `entries` from the earliest of `*count` runs, and the run itself if that empties it. */
static inline void run_heap_advance(struct sorted_run *runs, size_t *count, size_t entries)
{
	struct sorted_run sinking = *runs;
	size_t i = 0;

	sinking.at += entries;
	if (likely(sinking.at < sinking.end))
		sinking.time = sinking.at->time;
	else
		sinking = runs[--*count];
	for (size_t child; (child = 2 * i + 1) < *count; i = child) {
		child += child + 1 < *count && run_precedes(&runs[child + 1], &runs[child]);
		if (!run_precedes(&runs[child], &sinking))
			break;
		runs[i] = runs[child];
	}
	runs[i] = sinking;
}
