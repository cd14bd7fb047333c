/*
 * What is left of a batch once a worker is through with it. One thread at a time.
 *
 * That is its text, and the samples that were put aside because naming them would have meant
 * waiting for symbols that another worker is loading. The kernel takes some 50 ms to print its own,
 * and a large program can take longer. Any worker may process those samples later. Their records
 * are copied, so an outcome pins no input.
 */
#pragma once

#include <sys/queue.h>

#include "pipeline/batch.h"

struct postponed_sample {
	struct item item;
	size_t position; /* in the text, where its own belongs */
};

struct outcome {
	u64 number; /* of its batch */
	struct buffer text;
	bool is_draft;		 /* the view has yet to expand the text */
	struct buffer expansion; /* the text once it is complete, as far as it is not out yet */
	struct error *failure;

	VECTOR(struct postponed_sample) postponed;
	struct arena records;
	size_t record_bytes;
	struct scenes scenes; /* the batch's, if there are postponed samples */

	/* The outbox's. */
	struct worker *author, *expander;
	size_t waiting_bytes;
	TAILQ_ENTRY(outcome) link;
};

static inline bool outcome_is_complete(const struct outcome *outcome)
{
	return !outcome->postponed.count && !outcome->is_draft;
}

static inline struct bytes outcome_text(const struct outcome *outcome, size_t start, size_t end)
{
	return (struct bytes){ start < end ? (const u8 *)outcome->text.data + start : NULL,
			       end - start };
}

/* Puts the item aside if it is a sample that would have to wait. */
MUST_CHECK struct error *outcome_offer(struct outcome *outcome, const struct catalog *catalog,
				       const struct item *item, bool *taken);

/* About how much memory it takes, with the room that its containers have to grow. */
size_t outcome_size(const struct outcome *outcome);

/* Once they are processed. The scenes stay. */
void outcome_drop_postponed(struct outcome *outcome);

/* If it has scenes, the sequencer must not be running. */
void outcome_destroy(struct outcome *outcome);
