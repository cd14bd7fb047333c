/* Finds an address's location, doing the work once for each distinct one. One thread at a time. */
#pragma once

#include "pipeline/resolver.h"

#define LOCATOR_CACHE_BITS 13

struct locator {
	struct catalog *catalog;
	bool wants_source;
	bool met_doubt; /* it has given out a location in doubt since the caller cleared this */
	bool out_of_memory;

	/*
	 * In front: by runtime address, good for one version of one address space. Locations in
	 * doubt stay out of it, so that the others need no test.
	 */
	struct locator_entry {
		u64 address, tag;
		struct location *location;
	} recent[1 << LOCATOR_CACHE_BITS];

	/* Behind: by object and offset, which serves all processes and outlives their mappings. */
	VECTOR(struct table) by_object;
	/* What a location in doubt becomes beside a neighbour, by the indexes of both. */
	struct table settled;

	struct location unmapped;
	u32 location_count;
	source_frames scratch;
	struct arena arena;
};

/* `locator` starts out as all zeros. */
void locator_init(struct locator *locator, struct catalog *catalog);
void locator_deinit(struct locator *locator);

struct location *locator_find_uncached(struct locator *locator, const struct scene *scene,
				       enum cpu_mode mode, u64 address, bool is_return);

/* Replaces the locations in doubt by what their neighbours in the stack make of them. */
void locator_settle_doubts(struct locator *locator, struct frame *frames, size_t count);

struct locator_query {
	const struct scene *scene;
	enum cpu_mode mode;
	u64 address;
	struct location *location; /* the answer; NULL if the address was not met before */

	/* On the way there. */
	const struct table *table;
	u64 offset;
};

/* Brings what locator_find() will read into the CPU's cache, and loads no symbols. */
void locator_warm(struct locator *locator, struct locator_query *queries, size_t count);

static inline u64 locator_tag(const struct scene *scene, enum cpu_mode mode, bool is_return)
{
	return scene->versions[mode] << 1 | is_return;
}

static inline struct locator_entry *locator_entry_of(struct locator *locator, u64 address, u64 tag)
{
	u64 hash = (address + (tag << 20)) * UINT64_C(0x9e3779b97f4a7c15);

	return &locator->recent[hash >> (64 - LOCATOR_CACHE_BITS)];
}

/* For a loop, which works out the tag once. */
static inline struct location *locator_find_tagged(struct locator *locator,
						   const struct scene *scene, enum cpu_mode mode,
						   u64 address, bool is_return, u64 tag)
{
	struct locator_entry *entry = locator_entry_of(locator, address, tag);

	if (unlikely(entry->address != address || entry->tag != tag))
		return locator_find_uncached(locator, scene, mode, address, is_return);
	return entry->location;
}

/* A return address has the function and the source of the call before it; see calls.h. */
static inline struct location *locator_find(struct locator *locator, const struct scene *scene,
					    enum cpu_mode mode, u64 address, bool is_return)
{
	return locator_find_tagged(locator, scene, mode, address, is_return,
				   locator_tag(scene, mode, is_return));
}
