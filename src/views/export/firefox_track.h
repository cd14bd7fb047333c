/* One thread's samples of one event, with the tables that the Firefox Profiler keeps for each. */
#pragma once

#include "views/json.h"
#include "views/merged/merged.h"

struct firefox_track {
	u32 thread, event;
	u32 repeat; /* how many earlier tracks have its tid, which must be unique there */
	VECTOR(struct profile_moment) moments;
};

/* Serves each track in turn, as most tracks use few of the profile's locations. Zero it. */
struct firefox_scratch {
	VECTOR(u32) leaf_by_stack;
	VECTOR(u32) first_frame_by_location; /* one too high; the inner frames follow it */
};

void firefox_scratch_deinit(struct firefox_scratch *scratch);

/* Categories are numbered as enum function_kind, and libraries as the mappings. */
MUST_CHECK struct error *firefox_track_write(const struct firefox_track *track,
					     const struct merged_profile *merged,
					     struct firefox_scratch *scratch, struct json *json);
