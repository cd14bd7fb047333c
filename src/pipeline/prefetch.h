/* Downloads what a run will need before it starts, so that no worker waits for one file alone. */
#pragma once

#include "pipeline/hits.h"

enum prefetch_need {
	PREFETCH_NAMES,
	PREFETCH_SOURCE, /* DWARF too */
};

/* For the objects that were hit, hottest first and several at a time. */
void prefetch_hits(const struct hits *hits, enum prefetch_need need);

/* Counts the hits first. Does nothing unless downloads are on and the recording is seekable. */
MUST_CHECK struct error *prefetch_session(struct session *session);
