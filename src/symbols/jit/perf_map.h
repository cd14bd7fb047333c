/*
 * /tmp/perf-PID.map: lines of "START SIZE NAME", without times. The object's offsets are addresses.
 * The file is read when first needed, on any thread.
 */
#pragma once

#include "symbols/catalog.h"

struct perf_map_owner {
	s32 pid;
	u64 born;
	struct build_id label; /* under which the recorder kept a copy; may be none */
	struct object *parent; /* the map that names the code from before a fork; may be NULL */
};

MUST_CHECK struct error *perf_map_get(struct catalog *catalog, const struct perf_map_owner *owner,
				      struct object **object);

/* Says that code which the map does not name may have been in the damaged part of a jitdump. */
void perf_map_note_damaged_dump(struct object *object);
