/* A stable radix sort, for the large address tables that qsort would make slow to load. */
#pragma once

#include "base/common.h"

/* Items begin with their u64 key. False when memory runs out, and then nothing has moved. */
MUST_CHECK bool sort_by_key(void *items, size_t count, size_t item_size);

#define vector_sort_by_key(vector) \
	sort_by_key((vector)->items, (vector)->count, sizeof(*(vector)->items))
