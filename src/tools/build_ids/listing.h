/* The build IDs that a recording states, in its table and in its mappings. */
#pragma once

#include "pipeline/session.h"

struct listed_object {
	struct build_id id; /* none, for an object with hits that the recording has no ID for */
	const char *name;   /* lives as long as the session */
	bool guest;
};

/* By name, the host's first. The caller frees the items. */
typedef VECTOR(struct listed_object) listing;

/*
 * The objects with hits and, unless `only_hits`, all that the table has. With ERROR_CORRUPT, the
 * listing still covers every intact sample.
 */
MUST_CHECK struct error *listing_take(struct session *session, bool only_hits, listing *objects);

/* Appends perf's line for an ID and a name. */
void listing_print_line(const struct build_id *id, const char *name, struct buffer *out);
