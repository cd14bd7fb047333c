/* Stable sorts by a number, for the large tables that qsort would make slow. */
#pragma once

#include "base/error.h"

/* Items begin with their u64 key. False when memory runs out, and then nothing has moved. */
MUST_CHECK bool sort_by_key(void *items, size_t count, size_t item_size);

/* The same on several threads. After a failure the items are in some other order. */
MUST_CHECK struct error *sort_by_key_in_parallel(void *items, size_t count, size_t item_size,
						 unsigned int jobs);

#define vector_sort_by_key(vector) \
	sort_by_key((vector)->items, (vector)->count, sizeof(*(vector)->items))
