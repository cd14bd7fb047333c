/*
 * What the branches that pass through a node of a call graph have in common; see --branch-history.
 */
#pragma once

#include "base/buffer.h"
#include "profile/paths.h"

/* All zeros is before the first path. The counts are of samples. */
struct branch_notes {
	u64 arrivals, predicted, aborted;
	u64 departures, cycles;
	u64 loops, turns, loop_cycles;
	u64 callers; /* in which the node is a frame of the call chain */
	u32 kinds;   /* of the arrivals, a bit for each */
	u16 new_types;
};

/* For each of the paths' frames, which of its stack's locations it is of. */
typedef VECTOR(u16) branch_places;

MUST_CHECK bool branch_places_find(branch_places *places, const struct paths *paths,
				   const struct path *path);

/* Takes in a frame of the path, by its place. */
void branch_notes_add(struct branch_notes *notes, const struct paths *paths,
		      const struct path *path, u32 location);

/* In perf's words, such as " (COND_FWD predicted:66.7%)". It may be nothing. */
void branch_notes_write(const struct branch_notes *notes, enum arch arch, struct buffer *out);
