/*
 * Sampled addresses are many, and most come only a few times, so a location for each would cost
 * more than it saves. But where no source is wanted, all addresses of a function have the same
 * name. A code range is such a stretch of an object, and one location stands for all of it. Ranges
 * are few enough to stay in the CPU's cache. One thread at a time.
 */
#pragma once

#include "base/table.h"
#include "pipeline/resolver.h"

#define RECENT_RANGE_BITS 14

struct code_range {
	u64 start; /* in the object */
	u32 object;
	u16 size;
	bool is_ordinary; /* as in a frame */
	/* Of an address with its name. NULL if it only notes that each address there needs its own.
	 */
	struct location *location;
	union memo memo;
};

/* Such a frame serves for the tally. Its location has the right name, but another offset. */
static inline struct frame code_range_frame(const struct code_range *range, u64 address,
					    enum cpu_mode mode)
{
	return (struct frame){ address, range->location, mode, range->is_ordinary };
}

static inline bool code_range_holds(const struct code_range *range, u32 object, u64 offset)
{
	return likely(range) && likely(range->object == object) &&
	       likely(offset - range->start < range->size);
}

/* All zeros is empty. Objects go by their index. */
struct code_ranges {
	struct code_range *recent[1 << RECENT_RANGE_BITS];
	VECTOR(struct object_ranges {
		struct table buckets; /* by their number */
		bool has_none;
	}) by_object;
};

static inline bool code_ranges_has_none(const struct code_ranges *ranges, u32 object)
{
	return object < ranges->by_object.count && ranges->by_object.items[object].has_none;
}

/* Where to keep the range that was last found near the offset. */
static inline struct code_range **code_ranges_recent(struct code_ranges *ranges, u32 object,
						     u64 offset)
{
	return &ranges->recent[hash_bits(offset / CACHE_LINE + ((u64)object << 32),
					 RECENT_RANGE_BITS)];
}

/* The only one that may hold the offset, or NULL. */
struct code_range *code_ranges_floor(const struct code_ranges *ranges, u32 object, u64 offset);

/* Starts one of the reads of that, each of which needs the one before. */
#define CODE_RANGES_STEPS 2
void code_ranges_prefetch(const struct code_ranges *ranges, u32 object, u64 offset,
			  unsigned int step);

/*
 * For an offset that is in no range yet: lists `range`, which has its object and its location, and
 * lets it reach as far into the margins as it can. False when memory runs out.
 */
MUST_CHECK bool code_ranges_add(struct code_ranges *ranges, struct code_range *range, u64 offset,
				struct margins margins);

void code_ranges_deinit(struct code_ranges *ranges);
