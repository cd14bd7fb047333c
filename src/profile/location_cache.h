/* One worker's way from the resolver's frames to the builder's locations, seldom with a lock. */
#pragma once

#include "profile/builder.h"
#include "profile/collect.h"

/* The caller sets the first three fields, and zeros the rest. */
struct location_cache {
	struct profile_builder *builder;
	const struct profile_options *options;
	struct resolver *resolver;

	/* For where the resolver's locations and the builder's are not one to one. */
	struct interner keys;
	VECTOR(u32) numbers;

	/* By number, a sequence by which it has been described; and the latest of those. */
	VECTOR(u64) described_at;
	u64 last_described_at;

	source_frames source;
	struct buffer scratch;
};

/* The rare cases of location_cache_find(). */
MUST_CHECK struct error *location_cache_fill(struct location_cache *cache, const struct item *item,
					     const struct frame *frame, u32 *number);
MUST_CHECK struct error *location_cache_backdate(struct location_cache *cache,
						 const struct item *item,
						 const struct frame *frames, size_t count,
						 u32 *numbers);

/* Gives the builder's number for each of the frames. A frame's memo is one more than that. */
MUST_CHECK static inline struct error *location_cache_find(struct location_cache *cache,
							   const struct item *item,
							   const struct frame *frames, size_t count,
							   u32 *numbers)
{
	for (size_t i = 0; i < count; i++) {
		if (likely(frames[i].memo.number))
			numbers[i] = frames[i].memo.number - 1;
		else
			TRY(location_cache_fill(cache, item, &frames[i], &numbers[i]));
	}
	if (unlikely(item->sequence < cache->last_described_at))
		return location_cache_backdate(cache, item, frames, count, numbers);
	return NULL;
}

/* For a location that is no address. `name` must outlive the builder. */
MUST_CHECK struct error *location_cache_find_state(struct location_cache *cache,
						   const struct item *item, const char *name,
						   u32 *number);

void location_cache_deinit(struct location_cache *cache);
