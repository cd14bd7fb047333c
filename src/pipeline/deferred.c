#include "pipeline/deferred.h"

static held_samples *list_of(struct deferred *deferred, s32 tid)
{
	struct table_slot *slot = table_insert(&deferred->by_tid, (u32)tid);

	if (slot && !slot->pointer)
		slot->pointer = calloc(1, sizeof(held_samples));
	return slot ? slot->pointer : NULL;
}

struct error *deferred_offer(struct deferred *deferred, const struct record *record, bool *held)
{
	struct sample sample;
	const struct words *chain = &sample.callchain;

	*held = sample_parse(record, &sample) && chain->count >= 2 &&
		words_at(chain, chain->count - 2) == CONTEXT_USER_DEFERRED;
	if (!*held)
		return NULL;

	held_samples *list = list_of(deferred, sample.id.tid);
	struct held_sample copy = { *record, words_at(chain, chain->count - 1),
				    deferred->arrivals++ };

	TRY_ALLOC(list && vector_reserve(list, list->count + 1));
	TRY_ALLOC(copy.record.chunk = chunk_create(record->size));
	copy.record.data = memcpy(copy.record.chunk->data, record->data, record->size);
	list->items[list->count++] = copy;
	return NULL;
}

held_samples deferred_take_thread(struct deferred *deferred, s32 tid)
{
	AUTO_FREE held_samples *list = table_get(&deferred->by_tid, (u32)tid);

	table_remove(&deferred->by_tid, (u32)tid);
	return list ? *list : (held_samples){};
}

static int compare_arrivals(const void *a, const void *b)
{
	const struct held_sample *first = a, *second = b;

	return COMPARE(first->arrival, second->arrival);
}

struct error *deferred_take_all(struct deferred *deferred, held_samples *samples)
{
	table_for_each(slot, &deferred->by_tid) {
		held_samples *list = slot->pointer;

		for (; list && list->count; list->count--)
			TRY_ALLOC(vector_push(samples, *vector_last(list)));
	}
	vector_sort(samples, compare_arrivals);
	return NULL;
}

void held_samples_deinit(held_samples *samples)
{
	vector_for_each(sample, samples)
		chunk_release(sample->record.chunk);
	vector_deinit(samples);
}

void deferred_deinit(struct deferred *deferred)
{
	table_for_each(slot, &deferred->by_tid) {
		if (slot->pointer)
			held_samples_deinit(slot->pointer);
		free(slot->pointer);
	}
	table_deinit(&deferred->by_tid);
}
