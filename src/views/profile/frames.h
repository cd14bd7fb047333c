/*
 * The distinct frames of a profile while it is collected. All workers share one set, so that they
 * number frames alike, and each remembers what it was told so that it seldom takes the lock.
 */
#pragma once

#include "views/profile/profile.h"

struct frame_set {
	const struct profile_options *options;
	struct profile *profile; /* its strings and arena are guarded by the lock too */

	pthread_mutex_t lock;
	struct interner keys;
	VECTOR(struct sighted_frame {
		struct profile_frame frame;
		u64 first_sequence;
	}) frames;
};

/* One worker's memory of the frames that a location alone does not identify. */
struct frame_cache {
	struct frame_set *set;
	struct resolver *resolver;
	struct interner keys;
	VECTOR(u32) numbers;
	struct buffer scratch;
};

/* The frame's number in the set; INTERNER_NONE when memory runs out. */
u32 frame_cache_find(struct frame_cache *cache, const struct item *item, const struct frame *frame);

/* A location's memo is its mode in the upper half, and one more than its number in the lower. */
static inline u32 frame_number(struct frame_cache *cache, const struct item *item,
			       const struct frame *frame)
{
	u64 memo = frame->location->memo.number;

	if (likely(memo && memo >> 32 == frame->mode))
		return (u32)memo - 1;
	return frame_cache_find(cache, item, frame);
}

/* The profile's copy of any text, for any worker. NULL when memory runs out. */
const char *frame_set_keep_text(struct frame_set *set, const char *text);

void frame_cache_deinit(struct frame_cache *cache);
void frame_set_deinit(struct frame_set *set);
