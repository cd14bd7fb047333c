/* One thread's samples of one event, with the tables that the Firefox Profiler keeps for each. */
#pragma once

#include "views/json.h"
#include "views/merged/merged.h"

struct firefox_track {
	u32 thread, event;
	u32 repeat; /* how many earlier tracks have its tid, which must be unique there */
	VECTOR(struct profile_moment) moments;
};

/* Categories are numbered as enum function_kind, and libraries as the mappings. */
MUST_CHECK struct error *firefox_track_write(const struct firefox_track *track,
					     const struct merged_profile *merged,
					     struct json *json);
