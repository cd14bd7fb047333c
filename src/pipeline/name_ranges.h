/*
 * Sampled addresses are many, and most come only a few times, so a location for each would cost
 * more than it saves. But where no source is wanted, all addresses of a function have the same
 * name. A name range is such a stretch of an object, and one location stands for all of it. Ranges
 * are few enough to stay in the CPU's cache. One thread at a time.
 */
#pragma once

#include "base/table.h"
#include "pipeline/resolver.h"

#define RECENT_RANGE_BITS 14

struct name_range {
	u64 start; /* in the object */
	u32 object;
	u16 size;
	bool is_ordinary; /* as in a frame */
	/* Of an address with its name; NULL if each address here needs its own. */
	struct location *location;
	union memo memo;
};

/* Such a frame serves for the tally. Its location has the right name, but another offset. */
static inline struct frame name_range_frame(const struct name_range *range, u64 address,
					    enum cpu_mode mode)
{
	return (struct frame){ address, range->location, mode, range->is_ordinary };
}

static inline bool name_range_holds(const struct name_range *range, u32 object, u64 offset)
{
	return likely(range) && likely(range->object == object) &&
	       likely(offset - range->start < range->size);
}

/* All zeros is empty. Objects go by their index. */
struct name_ranges {
	struct name_range *recent[1 << RECENT_RANGE_BITS];
	VECTOR(struct object_ranges {
		struct table buckets; /* by their number */
		bool is_excluded;
	}) by_object;
};

static inline bool name_ranges_excludes(const struct name_ranges *ranges, u32 object)
{
	return object < ranges->by_object.count && ranges->by_object.items[object].is_excluded;
}

/* Where to keep the range that was last found near the offset. */
static inline struct name_range **name_ranges_recent(struct name_ranges *ranges, u32 object,
						     u64 offset)
{
	return &ranges->recent[hash_bits(offset / CACHE_LINE + ((u64)object << 32),
					 RECENT_RANGE_BITS)];
}

/* The only one that may hold the offset, or NULL. */
struct name_range *name_ranges_floor(const struct name_ranges *ranges, u32 object, u64 offset);

/* Starts one of the reads of that, each of which needs the one before. */
#define NAME_RANGES_STEPS 2
void name_ranges_prefetch(const struct name_ranges *ranges, u32 object, u64 offset,
			  unsigned int step);

/*
 * For an offset that is in no range yet: lists `range`, which has its object and its location, and
 * lets it reach as far into the margins as it can. False when memory runs out, as in the next one.
 */
MUST_CHECK bool name_ranges_add(struct name_ranges *ranges, struct name_range *range, u64 offset,
				struct margins margins);

/* Notes that the object has no ranges. */
MUST_CHECK bool name_ranges_exclude(struct name_ranges *ranges, u32 object);

void name_ranges_deinit(struct name_ranges *ranges);
