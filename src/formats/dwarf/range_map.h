/*
 * From address ranges to numbers. Where ranges overlap, the one that starts last answers, and of
 * those the first added. One thread adds and finishes; then any may search. All zeros is empty.
 */
#pragma once

#include "base/vector.h"

struct address_range {
	u64 start, end;
	u64 value;
};

typedef VECTOR(struct address_range) address_ranges;

/* Sorts the ranges and makes them disjoint. False when memory runs out; the map is then empty. */
MUST_CHECK bool range_map_finish(address_ranges *map);

static inline const struct address_range *range_map_find(const address_ranges *map, u64 address)
{
	const struct address_range *range = vector_floor(map, start, address);

	return range && address < range->end ? range : NULL;
}
