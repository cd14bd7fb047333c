/* Finds an address's location, doing the work once for each distinct one. One thread at a time. */
#pragma once

#include "pipeline/name_ranges.h"

#define LOCATOR_SET_BITS 13

/* One line of the CPU's cache. The first was used last. */
struct locator_set {
	_Alignas(CACHE_LINE) struct frame frames[2];
};

/* What warming has found out about a sampled address. */
struct warm_leaf {
	u64 address, tag; /* no tag is zero */
	u64 offset;
	u32 object;
	struct name_range *range; /* the only one that may hold it, as far as is known */
};

struct locator {
	/*
	 * In front: by runtime address, good for one version of one address space. Locations in
	 * doubt stay out of it, so that the others need no test.
	 */
	struct locator_set recent[1 << LOCATOR_SET_BITS];

	/* Behind: by object and offset, which serves all processes and outlives their mappings. */
	VECTOR(struct table) by_object;
	/* What a location in doubt becomes beside a neighbour, by the indexes of both. */
	struct table settled;
	struct name_ranges ranges;
	struct table nameless; /* the location for such ranges, by object and reason */
	struct warm_leaf
		warm_leaves[2 * RESOLVER_WARM_ITEMS]; /* of the items in hand, and the next */

	struct catalog *catalog;
	bool wants_source, memos_are_renderings;
	u32 missed_callers, leaves_in_ranges; /* lately; see warming.c */
	bool met_doubt; /* it has given out a location in doubt since the caller cleared this */
	bool out_of_memory;
	u32 next_index, index_step;
	struct location_exchange *exchange; /* NULL unless it shares */
	VECTOR(bool) has_source;	    /* by object: one of its locations had some */
	struct location unmapped;
	source_frames scratch;
	struct arena arena;
};

/* `locator` starts out as all zeros. */
void locator_init(struct locator *locator, struct catalog *catalog);
void locator_deinit(struct locator *locator);

/* Replaces the locations in doubt by what their neighbours in the stack make of them. */
void locator_settle_doubts(struct locator *locator, struct frame *frames, size_t count);

/* The low bit of a location's address in `by_object`, so that telling reads no more memory. */
#define LOCATION_IN_DOUBT 1

static inline struct location *location_in(u64 number)
{
	return (struct location *)(uintptr_t)(number & ~(u64)LOCATION_IN_DOUBT);
}

static inline size_t locator_table_index(const struct object *object, bool is_return)
{
	return (size_t)object->index * 2 + is_return;
}

/* A return address has the function and the source of the call before it; see calls.h. */
static inline u64 locator_tag(const struct scene *scene, enum cpu_mode mode, bool is_return)
{
	return (scene->versions[mode] * CPU_MODE_COUNT + mode) * 2 + is_return;
}

static inline bool tag_is_return(u64 tag)
{
	return tag % 2;
}

static inline enum cpu_mode tag_mode(u64 tag)
{
	return tag / 2 % CPU_MODE_COUNT;
}

static inline struct frame *locator_set_of(struct locator *locator, u64 address, u64 tag)
{
	return locator->recent[hash_bits(address + (tag << 20), LOCATOR_SET_BITS)].frames;
}

static inline bool frame_is_at(const struct frame *frame, u64 address, u64 tag)
{
	/* One branch, which the compiler then lays out as it is told. */
	return !((frame->address ^ address) | ((u64)frame->tag ^ tag));
}

static inline void locator_fill_frame(const struct locator *locator, struct frame *frame,
				      u64 address, u64 tag, struct location *location)
{
	*frame = (struct frame){ .address = address,
				 .location = location,
				 .mode = tag_mode(tag),
				 .is_ordinary = location_is_ordinary(location),
				 .is_at_first_address = address == location->first_address,
				 .tag = tag,
				 .memo = locator->memos_are_renderings ? location_memo(location) :
									 (union memo){} };
}

static inline void locator_remember(struct locator *locator, u64 address, u64 tag,
				    struct location *location)
{
	struct frame *recent = locator_set_of(locator, address, tag);

	if (recent[0].address != address)
		recent[1] = recent[0];
	locator_fill_frame(locator, recent, address, tag, location);
	locator->missed_callers += tag_is_return(tag);
}

void locator_find_slowly(struct locator *locator, const struct scene *scene, u64 address, u64 tag,
			 struct frame *frame);

static inline void locator_find(struct locator *locator, const struct scene *scene, u64 address,
				u64 tag, struct frame *frame)
{
	const struct frame *recent = locator_set_of(locator, address, tag);

	if (likely(frame_is_at(recent, address, tag)))
		*frame = *recent;
	else
		locator_find_slowly(locator, scene, address, tag, frame);
}

/* The copy of a frame that the locator keeps, or NULL. */
static inline struct frame *locator_recall(struct locator *locator, u64 address, u64 tag)
{
	struct frame *recent = locator_set_of(locator, address, tag);

	recent += recent->address != address;
	return frame_is_at(recent, address, tag) ? recent : NULL;
}

static inline struct warm_leaf *locator_warm_leaf(struct locator *locator, const struct item *item)
{
	return &locator->warm_leaves[item->sequence % ARRAY_SIZE(locator->warm_leaves)];
}

struct leaf locator_find_leaf_slowly(struct locator *locator, const struct scene *scene,
				     u64 address, u64 tag);

static inline struct leaf locator_find_leaf(struct locator *locator, const struct item *item,
					    u64 address, u64 tag)
{
	const struct warm_leaf *warm = locator_warm_leaf(locator, item);
	struct leaf leaf = { warm->range, warm->offset };

	if (unlikely(warm->address != address) || unlikely(warm->tag != tag) ||
	    unlikely(!name_range_holds(leaf.range, warm->object, leaf.offset)))
		leaf = locator_find_leaf_slowly(locator, item->scene, address, tag);
	if (!leaf.range || !leaf.range->location)
		return (struct leaf){};
	locator->leaves_in_ranges++;
	return leaf;
}
