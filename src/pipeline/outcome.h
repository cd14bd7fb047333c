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

/* A copy of its record follows it, to which postponed_take() points its item. */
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

	struct buffer postponed; /* those samples, one after another */
	struct scenes scenes;	 /* the batch's, if there are postponed samples */

	/* The outbox's. */
	struct worker *author, *expander;
	size_t waiting_bytes;
	TAILQ_ENTRY(outcome) link;
};

static inline bool outcome_is_complete(const struct outcome *outcome)
{
	return !outcome->postponed.size && !outcome->is_draft;
}

static inline struct bytes outcome_text(const struct outcome *outcome, size_t start, size_t end)
{
	return (struct bytes){ start < end ? (const u8 *)outcome->text.data + start : NULL,
			       end - start };
}

/* Whether the item is a sample that would have to wait. */
bool item_would_wait(const struct item *item, const struct catalog *catalog);

/* These put a sample at the end of a row of postponed ones, and take the first off it. */
void postponed_add(struct buffer *row, const struct item *item, size_t position);
struct postponed_sample postponed_take(struct bytes *row);

/* About how much memory it takes. */
size_t outcome_size(const struct outcome *outcome);

/* If it has scenes, the sequencer must not be running. */
void outcome_destroy(struct outcome *outcome);
