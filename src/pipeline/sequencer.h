/*
 * The serial stage, and the only writer of state: it replays records in order, and does whatever
 * depends on the records before. One thread at a time.
 */
#pragma once

#include "pipeline/batch.h"
#include "pipeline/deferred.h"
#include "pipeline/session.h"

struct sequencer {
	struct session *session;
	const struct view *view;
	struct record_source *source;
	struct machine *machine;
	struct deferred deferred;
	struct interner counter_keys;
	VECTOR(u64) counter_values; /* the last, by key */
	u64 items, last_sample_time;
	struct tally tally;
	bool ended;
	struct error *failure; /* the first; the records before and around it still count */
};

/* Needs deinit even if it fails. */
MUST_CHECK struct error *sequencer_init(struct sequencer *sequencer, struct session *session,
					const struct view *view, unsigned int jobs);
void sequencer_deinit(struct sequencer *sequencer);

/* Replaces the batch's items by the next ones, which may be none. */
void sequencer_fill(struct sequencer *sequencer, struct batch *batch);
