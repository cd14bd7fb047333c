/*
 * The serial stage, and the only writer of state. It replays the records that change state, in
 * order. The samples between two of them it takes as a slice, and only looks up their threads'
 * scenes. It goes through samples one by one where each depends on those before: for counter
 * values, deferred call chains, clocks and hardware traces. One thread at a time.
 */
#pragma once

#include "pipeline/batch.h"
#include "pipeline/deferred.h"
#include "pipeline/session.h"
#include "pipeline/timing.h"

struct sequencer {
	struct session *session;
	const struct view *view;
	struct record_source *source;
	struct record_source *reader; /* the same, unless a trace decoder adds to its records */
	struct machine *machine;
	struct deferred deferred;
	struct timing timing;
	struct interner counter_keys;
	VECTOR(u64) counter_values; /* the last, by key */
	u64 items, last_sample_time;
	size_t sample_size; /* a recent one */
	size_t events_seen;
	bool takes_each_sample;
	bool round_is_due; /* what a round mark released has yet to go out */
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
