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
