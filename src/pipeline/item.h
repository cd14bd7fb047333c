/* A record with its place in history: what the sequencer hands to the workers. */
#pragma once

#include "formats/perfdata/sample.h"
#include "pipeline/clock.h"
#include "state/scene.h"

struct item {
	struct record record;
	/* For a sample, the event that it counts for: in a group read, one item per member. */
	const struct event *event;
	/* The thread as the record left it; NULL for a tool's record. */
	const struct scene *scene;
	u64 sequence;	   /* counts items from 0, whatever the number of workers */
	u64 counter_delta; /* if not 0, the period */
	struct words deferred_callchain;
	/*
	 * With a clock: what the thread did from the record's time on, for as long as the period.
	 */
	enum thread_state state;
	bool is_unseen; /* no sample was taken of that, so this one has no address */
};

/* Slices leave `misc` out, so that their records are first touched once they are fetched. */
static inline void item_complete(struct item *item)
{
	if (likely(item->record.type == RECORD_SAMPLE))
		record_read_misc(&item->record);
}

/* Whether its record says all about the sample. */
static inline bool item_is_as_recorded(const struct item *item)
{
	return !(item->counter_delta | item->state | (uintptr_t)item->deferred_callchain.data);
}

/* Parses a RECORD_SAMPLE, with what the sequencer learnt about it. */
MUST_CHECK static inline bool item_sample(const struct item *item, struct sample *sample)
{
	if (!sample_parse(&item->record, sample))
		return false;
	if (unlikely(item->counter_delta))
		sample->period = item->counter_delta;
	if (unlikely(item->state))
		sample->id.time = item->record.time;
	if (unlikely(item->deferred_callchain.data)) {
		/* The addresses take the place of the cookie. */
		sample->callchain.count--;
		sample->deferred_callchain = item->deferred_callchain;
	}
	return true;
}
