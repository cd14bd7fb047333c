#include "base/memory.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_HEAP_SIZE (30 * MIB)

void memory_prefer_huge_pages(void *block, size_t size)
{
	if (size < HUGE_PAGE_SIZE)
		return;

	/* All of its pages: a mapping that advice has split cannot be moved by realloc(). */
	size_t lead = (uintptr_t)block % getpagesize();

	madvise((char *)block - lead, lead + size, MADV_HUGEPAGE);
}

/* Such a block is then cut from the thread's heap, and stays there when it is freed. */
bool memory_allow_huge_heaps(void)
{
	return mallopt(M_MMAP_THRESHOLD, HUGE_HEAP_SIZE + HUGE_PAGE_SIZE) == 1 &&
	       mallopt(M_TRIM_THRESHOLD, 2 * HUGE_HEAP_SIZE) == 1;
}

void memory_prefer_huge_heap(void)
{
	free(memory_for_array(1, HUGE_HEAP_SIZE));
}

void *memory_in_huge_pages(size_t size)
{
	void *block = aligned_alloc(HUGE_PAGE_SIZE, size);

	if (block)
		memory_prefer_huge_pages(block, size);
	return block;
}

void *memory_for_array(size_t count, size_t item_size)
{
	void *array = reallocarray(NULL, count, item_size);

	if (array)
		memory_prefer_huge_pages(array, count * item_size);
	return array;
}

void *memory_for_slots(size_t count, size_t slot_size)
{
	void *slots = memory_for_array(count, slot_size);

	/* The compiler would turn memset() back into calloc(). */
	if (slots)
		explicit_bzero(slots, count * slot_size);
	return slots;
}
