/* What one thread of the pipeline does with items: it parses, filters and hands them to the view.
 */
#pragma once

#include "pipeline/batch.h"
#include "pipeline/session.h"

struct worker {
	struct view *view;
	const struct filter *filter;
	struct resolver *resolver;
	void *state;		 /* the view's */
	struct error *malformed; /* the first such sample that it met */
	u64 malformed_sequence;
};

/* `worker` starts out as all zeros, and needs deinit in any case. */
MUST_CHECK struct error *worker_init(struct worker *worker, const struct session *session,
				     struct view *view);
void worker_deinit(struct worker *worker);

/* A malformed sample is noted in the worker, and is no failure yet. */
MUST_CHECK struct error *worker_process(struct worker *worker, const struct item *items,
					size_t count, struct buffer *out);
