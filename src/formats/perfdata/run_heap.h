/*
 * Records that wait for their turn. A ring buffer's records are already in order, so they are kept
 * as runs, in place, and the heap holds one entry for each run rather than for each record.
 */
#pragma once

#include "formats/perfdata/record.h"

struct run {
	u64 time;    /* of its first record */
	u64 arrival; /* orders equal times */
	const u8 *at, *end;
	struct chunk *chunk;
	u64 offset;
	bool expanded; /* its records share the offset of a compressed one */
};

/* All zeros is empty. */
struct run_heap {
	VECTOR(struct run) runs;
	struct run open; /* still growing, and not yet in the heap */
	u64 open_last_time;
	u64 arrivals;
};

MUST_CHECK struct error *run_heap_start_run(struct run_heap *heap, const struct record *record,
					    bool expanded);

MUST_CHECK static inline struct error *run_heap_add(struct run_heap *heap,
						    const struct record *record, bool expanded)
{
	if (unlikely(record->data != heap->open.end || record->chunk != heap->open.chunk ||
		     record->time < heap->open_last_time))
		TRY(run_heap_start_run(heap, record, expanded));
	heap->open.end += record->size;
	heap->open_last_time = record->time;
	return NULL;
}

/* Puts what was added into the heap. */
MUST_CHECK struct error *run_heap_close_run(struct run_heap *heap);

static inline bool run_heap_has_up_to(const struct run_heap *heap, u64 time)
{
	return heap->runs.count && heap->runs.items[0].time <= time;
}

/* Takes the earliest record. Returns its chunk if the caller must release it afterwards. */
struct chunk *run_heap_take(struct run_heap *heap, const struct events *events, bool swap,
			    struct record *record);

void run_heap_deinit(struct run_heap *heap);
