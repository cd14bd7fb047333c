#include "formats/perfdata/run_heap.h"

static bool precedes(const struct sorted_run *a, const struct sorted_run *b)
{
	return a->time != b->time ? a->time < b->time : a->arrival < b->arrival;
}

bool run_heap_add(run_heap *heap, struct sorted_run run)
{
	if (!vector_reserve(heap, heap->count + 1))
		return false;

	size_t i = heap->count++;

	for (; i && precedes(&run, &heap->items[(i - 1) / 2]); i = (i - 1) / 2)
		heap->items[i] = heap->items[(i - 1) / 2];
	heap->items[i] = run;
	return true;
}

void run_heap_sink_first(struct sorted_run *runs, size_t count)
{
	const struct sorted_run sinking = *runs;
	size_t i = 0;

	for (size_t child; (child = 2 * i + 1) < count; i = child) {
		child += child + 1 < count && precedes(&runs[child + 1], &runs[child]);
		if (!precedes(&runs[child], &sinking))
			break;
		runs[i] = runs[child];
	}
	runs[i] = sinking;
}
