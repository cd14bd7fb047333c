#include "views/report/merge_sort.h"

struct sorter {
	size_t item_size;
	merge_sort_compare *compare;
	const void *context;
	char *spare; /* for half of the items */
};

static void sort_part(const struct sorter *sorter, char *items, size_t count)
{
	if (count < 2)
		return;

	size_t size = sorter->item_size, half = count / 2;
	char *left = sorter->spare, *left_end = left + half * size;
	char *right = items + half * size, *right_end = items + count * size;

	sort_part(sorter, items, half);
	sort_part(sorter, right, count - half);
	memcpy(left, items, half * size);
	for (; left < left_end && right < right_end; items += size) {
		char **first = sorter->compare(left, right, sorter->context) <= 0 ? &left : &right;

		memcpy(items, *first, size);
		*first += size;
	}
	memcpy(items, left, left_end - left);
}

bool merge_sort(void *items, size_t count, size_t item_size, merge_sort_compare *compare,
		const void *context)
{
	if (count < 2)
		return true;

	AUTO_FREE char *spare = malloc(count / 2 * item_size);

	if (spare)
		sort_part(&(struct sorter){ item_size, compare, context, spare }, items, count);
	return spare;
}
