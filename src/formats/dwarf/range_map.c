#include "formats/dwarf/range_map.h"

#include "base/sort.h"

/* Gives the addresses from `*done` up to `limit` to the open ranges, topmost first. */
static bool emit_until(address_ranges *open, u64 *done, u64 limit, address_ranges *flat)
{
	while (open->count && *done < limit) {
		const struct address_range *top = vector_last(open);
		u64 end = MIN(top->end, limit);

		if (end > *done &&
		    !vector_push(flat, (struct address_range){ *done, end, top->value }))
			return false;
		*done = MAX(*done, end);
		if (top->end <= limit)
			open->count--;
	}
	*done = limit;
	return true;
}

static bool flatten(const address_ranges *sorted, address_ranges *flat)
{
	AUTO_FREE address_ranges open = {};
	u64 done = 0;

	for (size_t first = 0, next = 0; first < sorted->count; first = next) {
		u64 start = sorted->items[first].start;

		while (next < sorted->count && sorted->items[next].start == start)
			next++;
		if (!emit_until(&open, &done, start, flat))
			return false;
		for (size_t i = next; i > first; i--) {
			if (!vector_push(&open, sorted->items[i - 1]))
				return false;
		}
	}
	return emit_until(&open, &done, UINT64_MAX, flat);
}

bool range_map_finish(address_ranges *map)
{
	AUTO_FREE address_ranges added = *map;

	*map = (address_ranges){};
	if (vector_sort_by_key(&added) && flatten(&added, map))
		return true;
	vector_deinit(map);
	return false;
}
