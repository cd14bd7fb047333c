#include "pipeline/batch.h"

#include "formats/perfdata/run_tournament.h"

/* Records alternate among the chunks of the CPUs, so a few recent ones are worth a look. */
#define RECENT_CHUNKS ((size_t)8)
#define PREFETCH_ENTRIES 32

bool batch_hold_new(struct batch *batch, struct chunk *chunk)
{
	for (size_t i = 1; i <= MIN(batch->chunks.count, RECENT_CHUNKS); i++) {
		if (batch->chunks.items[batch->chunks.count - i] == chunk)
			return true;
	}
	if (!vector_push(&batch->chunks, chunk))
		return false;
	chunk_hold(chunk);
	return true;
}

struct error *batch_add(struct batch *batch, const struct item *item)
{
	TRY_ALLOC(batch_hold(batch, item->record.chunk) && vector_push(&batch->items, *item));
	vector_last(&batch->items)->sequence = batch->first_sequence + batch->items.count - 1;
	batch->input_bytes += item->record.size + item->record.payload_size;
	return NULL;
}

static ALWAYS_INLINE void expand_slice(struct batch *batch, struct batch_slice slice,
				       bool with_scenes)
{
	struct sorted_run *runs = batch->runs.items + slice.first_run;
	const struct scene **scenes = batch->run_scenes.items;
	struct item *item = batch->items.items + slice.first_item;
	u64 sequence = batch->first_sequence + slice.first_item;
	struct run_tournament tournament;

	for (size_t first = run_tournament_begin(&tournament, runs, slice.run_count);
	     runs[first].at < runs[first].end; item++) {
		struct sorted_run *run = &runs[first];
		const struct block_entry *entry = run->at++;

		first = run_tournament_replay(&tournament, first);
		prefetch_line(entry + PREFETCH_ENTRIES);
		block_get_sample(run->block, entry, &item->record);
		item->event = entry->event;
		item->scene = with_scenes ? scenes[run->tag] : NULL;
		item->sequence = sequence++;
		item->counter_delta = 0;
		item->state = THREAD_UNTIMED;
		item->is_unseen = false;
		item->deferred_callchain = (struct words){};
		run->tag += entry->thread_samples == 1;
	}
}

void batch_expand_slice(struct batch *batch, struct batch_slice slice)
{
	expand_slice(batch, slice, false);
}

void batch_expand(struct batch *batch)
{
	vector_for_each(slice, &batch->slices)
		expand_slice(batch, *slice, true);
	batch->slices.count = 0;
}

void batch_release_input(struct batch *batch)
{
	vector_for_each(chunk, &batch->chunks)
		chunk_release(*chunk);
	batch->chunks.count = batch->items.count = batch->input_bytes = 0;
	batch->slices.count = batch->runs.count = batch->run_scenes.count = 0;
}

void batch_clear(struct batch *batch)
{
	batch_release_input(batch);
	scenes_clear(&batch->scenes);
}

void batch_deinit(struct batch *batch)
{
	batch_clear(batch);
	vector_deinit(&batch->items);
	vector_deinit(&batch->chunks);
	vector_deinit(&batch->slices);
	vector_deinit(&batch->runs);
	vector_deinit(&batch->run_scenes);
	scenes_deinit(&batch->scenes);
}
