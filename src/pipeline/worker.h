/* What one thread of the pipeline does with items: it parses, filters and hands them to the view.
 */
#pragma once

#include "pipeline/postponed.h"
#include "pipeline/session.h"

struct worker {
	struct view *view;
	const struct session *session;
	struct resolver *resolver;
	struct census *census; /* in the resolver's tally */
	void *state;	       /* the view's */
	struct postponed postponed;
	struct error *malformed; /* the first such sample that it met */
	u64 malformed_sequence;
};

/* `worker` starts out as all zeros, and needs deinit in any case. */
MUST_CHECK struct error *worker_init(struct worker *worker, const struct session *session,
				     struct view *view);
/* The sequencer must not be running. */
void worker_deinit(struct worker *worker);

/* For a complete item. A malformed sample is noted in the worker, and is no failure yet. */
MUST_CHECK struct error *worker_process(struct worker *worker, const struct item *item,
					struct buffer *out);

/* For an expanded batch. If postponed_has_batch() then, the batch's output has gaps. */
MUST_CHECK struct error *worker_process_batch(struct worker *worker, struct batch *batch);

/* Processes all that was put aside, and so fills those gaps. A batch keeps its own failure. */
MUST_CHECK struct error *worker_process_postponed(struct worker *worker);
