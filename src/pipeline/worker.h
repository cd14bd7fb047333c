/*
 * What one thread of the pipeline does with items: it parses, filters and hands them to the view.
 */
#pragma once

#include "pipeline/outcome.h"
#include "pipeline/session.h"

/* Those that a worker has filled before, and so may have in its cache. The first was used last. */
struct spare_buffers {
	struct buffer list[2];
};

struct worker {
	struct view *view;
	const struct session *session;
	struct resolver *resolver;
	struct census *census; /* in the resolver's tally */
	void *state;	       /* the view's */
	struct batch batch;
	struct buffer postponed; /* of the batch so far */
	struct buffer gap_text;
	struct sample sample;		 /* the latest */
	const struct event *usual_event; /* its event, if the next may overwrite it */
	size_t usual_text_size;		 /* of a batch */
	struct buffer expansion;	 /* for the next outcome that it completes */
	struct spare_buffers spare_texts, spare_expansions; /* under the outbox's lock */
	struct error *malformed;			    /* the first such sample that it met */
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

/* Works through its batch, which is expanded, and lets go of the input. `outcome` is empty. */
void worker_process_batch(struct worker *worker, struct outcome *outcome);

/* Processes a postponed sample. Its text is valid until the next call. */
MUST_CHECK struct error *worker_fill_gap(struct worker *worker, const struct item *item,
					 struct bytes *text);
