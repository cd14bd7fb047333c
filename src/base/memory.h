/* Memory for what is large and read at random, where page faults and TLB misses are the cost. */
#pragma once

#include "base/common.h"

#define HUGE_PAGE_SIZE ((size_t)(2 * MIB))

/* Asks for huge pages, if the block is large enough to hold one. Only advice. */
void memory_prefer_huge_pages(void *block, size_t size);

/*
 * Small pages cost a short run a tenth of its time. A program that owns the heap can avoid them: it
 * calls the first once, and if that gives true, the second on each thread that will allocate much.
 */
bool memory_allow_huge_heaps(void);
void memory_prefer_huge_heap(void);

/* As malloc(), for a multiple of their size. One takes as long to fault in as 80 small pages. */
MUST_CHECK void *memory_in_huge_pages(size_t size);

/* As malloc(), for a large array. The thread that first writes to a page pays for it. */
MUST_CHECK void *memory_for_array(size_t count, size_t item_size);

/*
 * As calloc(), but the pages are written at once. A fresh page that is first read and then written
 * faults twice, and the second fault interrupts every CPU that runs one of our threads.
 */
MUST_CHECK void *memory_for_slots(size_t count, size_t slot_size);
