#include "base/floor_index.h"

/* On average, about one line of the cache. */
#define KEYS_PER_SLICE 2

static u64 key_at(const struct floor_index *index, size_t i)
{
	return *(const u64 *)(index->keys + i * index->stride);
}

bool floor_index_build(struct floor_index *index, const void *keys, size_t count, size_t stride)
{
	*index = (struct floor_index){ keys, stride };
	if (!count)
		return true;
	index->lowest = key_at(index, 0);

	u64 span = key_at(index, count - 1) - index->lowest;

	while (span >> index->slice_bits > count / KEYS_PER_SLICE + 1)
		index->slice_bits++;
	if (!vector_extend(&index->below, (size_t)(span >> index->slice_bits) + 2))
		return false;
	for (size_t i = 0; i < count; i++)
		index->below.items[((key_at(index, i) - index->lowest) >> index->slice_bits) + 1] =
			i + 1;
	for (size_t i = 1; i < index->below.count; i++)
		index->below.items[i] = MAX(index->below.items[i], index->below.items[i - 1]);
	return true;
}

void floor_index_deinit(struct floor_index *index)
{
	vector_deinit(&index->below);
}

/* NULL if the value is below all keys. */
static const u32 *slice_of(const struct floor_index *index, u64 value)
{
	if (!index->below.count || value < index->lowest)
		return NULL;

	u64 slice = (value - index->lowest) >> index->slice_bits;

	return &index->below.items[MIN(slice, index->below.count - 2)];
}

const void *floor_index_find(const struct floor_index *index, u64 value)
{
	const u32 *slice = slice_of(index, value);

	if (!slice)
		return NULL;

	size_t within = count_at_most(index->keys + slice[0] * index->stride, slice[1] - slice[0],
				      index->stride, value);

	return index->keys + (slice[0] + within - 1) * index->stride;
}

void floor_index_prefetch(const struct floor_index *index, u64 value, unsigned int step)
{
	const u32 *slice = slice_of(index, value);

	if (slice && step)
		prefetch_bytes(index->keys + (MAX(*slice, 1) - 1) * index->stride, 2 * CACHE_LINE);
	else if (slice)
		prefetch_line(slice);
}
