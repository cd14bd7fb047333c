#include "formats/perfdata/run_heap.h"

static bool precedes(const struct run *a, const struct run *b)
{
	return a->time != b->time ? a->time < b->time : a->arrival < b->arrival;
}

struct error *run_heap_close_run(struct run_heap *heap)
{
	if (!heap->open.chunk)
		return NULL;
	TRY_ALLOC(vector_reserve(&heap->runs, heap->runs.count + 1));

	struct run *runs = heap->runs.items;
	size_t i = heap->runs.count++;

	for (; i && precedes(&heap->open, &runs[(i - 1) / 2]); i = (i - 1) / 2)
		runs[i] = runs[(i - 1) / 2];
	runs[i] = heap->open;
	heap->open = (struct run){};
	return NULL;
}

struct error *run_heap_start_run(struct run_heap *heap, const struct record *record, bool expanded)
{
	TRY(run_heap_close_run(heap));
	heap->open = (struct run){
		.time = record->time,
		.arrival = heap->arrivals++,
		.at = record->data,
		.end = record->data,
		.chunk = chunk_hold(record->chunk),
		.offset = record->offset,
		.expanded = expanded,
	};
	return NULL;
}

static void sift_down(struct run *runs, size_t count)
{
	for (size_t i = 0, child; (child = 2 * i + 1) < count; i = child) {
		child += child + 1 < count && precedes(&runs[child + 1], &runs[child]);
		if (!precedes(&runs[child], &runs[i]))
			break;

		struct run later = runs[i];

		runs[i] = runs[child];
		runs[child] = later;
	}
}

struct chunk *run_heap_take(struct run_heap *heap, const struct events *events, bool swap,
			    struct record *record)
{
	struct run *run = heap->runs.items;
	struct chunk *finished = NULL;

	record_read_header(record, run->at, swap);
	record_identify(record, events);
	record->chunk = run->chunk;
	record->offset = run->offset;
	run->at += record->size;
	run->offset += run->expanded ? 0 : record->size;
	if (run->at < run->end) {
		struct record next;

		record_read_header(&next, run->at, swap);
		record_identify(&next, events);
		run->time = next.time;
		record_prefetch_successors(&next);
	} else {
		finished = run->chunk;
		*run = heap->runs.items[--heap->runs.count];
	}
	sift_down(heap->runs.items, heap->runs.count);
	return finished;
}

void run_heap_deinit(struct run_heap *heap)
{
	vector_for_each(run, &heap->runs)
		chunk_release(run->chunk);
	chunk_release(heap->open.chunk);
	vector_deinit(&heap->runs);
}
