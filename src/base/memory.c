#include "base/memory.h"

#include <sys/mman.h>
#include <unistd.h>

void memory_prefer_huge_pages(void *block, size_t size)
{
	if (size < HUGE_PAGE_SIZE)
		return;

	/* All of its pages: a mapping that advice has split cannot be moved by realloc(). */
	size_t lead = (uintptr_t)block % getpagesize();

	madvise((char *)block - lead, lead + size, MADV_HUGEPAGE);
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
