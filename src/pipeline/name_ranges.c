#include "pipeline/name_ranges.h"

/* No range crosses a multiple of this, and those between two are searched together. */
#define BUCKET_SIZE (8 * KIB)
#define FIRST_CAPACITY 3

/* Disjoint, and in order. */
struct range_bucket {
	size_t count, capacity;
	struct listed_range {
		u64 start;
		struct name_range *range;
	} list[];
};

static size_t count_up_to(const struct range_bucket *bucket, u64 offset)
{
	return count_at_most(&bucket->list->start, bucket->count, sizeof(*bucket->list), offset);
}

static inline const struct range_bucket *bucket_of(const struct name_ranges *ranges, u32 object,
						   u64 offset)
{
	if (unlikely(object >= ranges->by_object.count))
		return NULL;
	return table_get(&ranges->by_object.items[object].buckets, offset / BUCKET_SIZE);
}

struct name_range *name_ranges_floor(const struct name_ranges *ranges, u32 object, u64 offset)
{
	const struct range_bucket *bucket = bucket_of(ranges, object, offset);
	size_t below = likely(bucket) ? count_up_to(bucket, offset) : 0;

	return likely(below) ? bucket->list[below - 1].range : NULL;
}

void name_ranges_prefetch(const struct name_ranges *ranges, u32 object, u64 offset,
			  unsigned int step)
{
	if (step)
		prefetch_bytes(bucket_of(ranges, object, offset) ?: (const void *)ranges,
			       4 * CACHE_LINE);
	else if (likely(object < ranges->by_object.count))
		table_prefetch(&ranges->by_object.items[object].buckets, offset / BUCKET_SIZE);
}

/* With room for one more. */
static struct range_bucket *open_bucket(struct name_ranges *ranges, u32 object, u64 offset)
{
	struct table_slot *slot = NULL;

	if (vector_extend(&ranges->by_object, (size_t)object + 1))
		slot = table_insert(&ranges->by_object.items[object].buckets, offset / BUCKET_SIZE);
	if (!slot)
		return NULL;

	struct range_bucket *bucket = slot->pointer;
	size_t count = bucket ? bucket->count : 0, capacity = MAX(2 * count + 1, FIRST_CAPACITY);

	if (bucket && count < bucket->capacity)
		return bucket;
	bucket = realloc(bucket, sizeof(*bucket) + capacity * sizeof(*bucket->list));
	if (!bucket)
		return NULL;
	bucket->count = count;
	bucket->capacity = capacity;
	return slot->pointer = bucket;
}

bool name_ranges_add(struct name_ranges *ranges, struct name_range *range, u64 offset,
		     struct margins margins)
{
	struct range_bucket *bucket = open_bucket(ranges, range->object, offset);

	if (!bucket)
		return false;

	size_t below = count_up_to(bucket, offset);
	struct listed_range *next = &bucket->list[below];

	margins.below = MIN(margins.below, offset % BUCKET_SIZE);
	margins.above = MIN(margins.above, BUCKET_SIZE - 1 - offset % BUCKET_SIZE);
	if (below)
		margins_cut(&margins, offset, next[-1].start + next[-1].range->size);
	if (below < bucket->count)
		margins_cut(&margins, offset, next->start);
	range->start = offset - margins.below;
	range->size = margins.below + 1 + margins.above;
	memmove(next + 1, next, (bucket->count++ - below) * sizeof(*next));
	*next = (struct listed_range){ range->start, range };
	return true;
}

bool name_ranges_exclude(struct name_ranges *ranges, u32 object)
{
	if (!vector_extend(&ranges->by_object, (size_t)object + 1))
		return false;
	ranges->by_object.items[object].is_excluded = true;
	return true;
}

void name_ranges_deinit(struct name_ranges *ranges)
{
	vector_for_each(object, &ranges->by_object) {
		table_for_each(slot, &object->buckets)
			free(slot->pointer);
		table_deinit(&object->buckets);
	}
	vector_deinit(&ranges->by_object);
}
