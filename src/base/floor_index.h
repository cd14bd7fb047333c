/*
 * Speeds up count_at_most() in a large array, where a search of the whole would miss the CPU's
 * cache at most steps. The range of the keys is cut into equal slices, and only one of them is
 * searched. All zeros is the index of an empty array. Immutable once built.
 */
#pragma once

#include "base/vector.h"

struct floor_index {
	const char *keys; /* borrowed */
	size_t stride;
	u64 lowest;
	unsigned int slice_bits;
	VECTOR(u32) below; /* for each slice, how many keys lie below it */
};

/* For fewer than 2^32 ascending keys. False when memory runs out. */
MUST_CHECK bool floor_index_build(struct floor_index *index, const void *keys, size_t count,
				  size_t stride);
void floor_index_deinit(struct floor_index *index);

/* The item that begins with the last key of at most `value`, or NULL. */
const void *floor_index_find(const struct floor_index *index, u64 value);

/* Starts one of the reads of that, each of which needs the one before. */
#define FLOOR_INDEX_STEPS 2
void floor_index_prefetch(const struct floor_index *index, u64 value, unsigned int step);
