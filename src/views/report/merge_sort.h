/*
 * A stable sort that, unlike qsort, is safe with a comparison that is not transitive. perf's rules
 * for ties are not; wherever they allow just one order, this finds it.
 */
#pragma once

#include "base/common.h"

typedef int merge_sort_compare(const void *a, const void *b, const void *context);

/* False when memory runs out, and then nothing has moved. */
MUST_CHECK bool merge_sort(void *items, size_t count, size_t item_size, merge_sort_compare *compare,
			   const void *context);
