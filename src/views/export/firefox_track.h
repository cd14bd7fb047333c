/* One thread's samples of one event, with the tables that the Firefox Profiler keeps for each. */
#pragma once

#include "profile/profile.h"
#include "views/json.h"

struct track_sample {
	u64 time; /* from the start of its input */
	u32 stack;
	u64 duration; /* 0 without a clock */
};

struct firefox_track {
	u32 thread, event;
	u32 repeat; /* how many earlier tracks have its tid, which must be unique there */
	u64 period; /* of all its samples */
	VECTOR(struct track_sample) samples;
};

/*
 * Arrays that serve track after track, since most tracks use little of them. They begin as zeros.
 */
struct firefox_scratch {
	u32 *leaf_by_stack;	      /* threads may share it, as a stack belongs to one track */
	u32 *first_frame_by_location; /* one too high; the inner frames follow it */
};

/* Categories are numbered as enum function_kind, and libraries as the mappings. */
MUST_CHECK struct error *firefox_track_write(const struct firefox_track *track,
					     const struct profile *profile,
					     struct firefox_scratch scratch, struct json *json);
