#include "formats/perfdata/run_heap.h"

bool run_heap_add(run_heap *heap, struct sorted_run run)
{
	if (!vector_reserve(heap, heap->count + 1))
		return false;

	size_t i = heap->count++;

	for (; i && run_precedes(&run, &heap->items[(i - 1) / 2]); i = (i - 1) / 2)
		heap->items[i] = heap->items[(i - 1) / 2];
	heap->items[i] = run;
	return true;
}
