#include "base/vector.h"

#include "base/memory.h"

#define FIRST_CAPACITY 8

bool vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t grown = MAX(wanted, *capacity ? *capacity * 2 : FIRST_CAPACITY);
	void *array;

	memcpy(&array, items, sizeof(array));
	array = reallocarray(array, grown, item_size);
	if (!array)
		return false;
	memory_prefer_huge_pages(array, grown * item_size);
	memcpy(items, &array, sizeof(array));
	*capacity = grown;
	return true;
}

bool vector_move_to_huge_pages(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t size = align_up(MAX(wanted, *capacity) * item_size, HUGE_PAGE_SIZE);
	void *array, *moved = memory_in_huge_pages(size);

	if (!moved)
		return false;
	memcpy(&array, items, sizeof(array));
	if (array)
		memcpy(moved, array, *capacity * item_size);
	free(array);
	memcpy(items, &moved, sizeof(moved));
	*capacity = size / item_size;
	return true;
}
