#include "pipeline/postponed.h"

/* Past this, a worker waits after all. */
#define MOST_BYTES (16 * MIB)

static bool is_loading(const struct scene *scene, u64 address)
{
	const struct mapping *mapping = scene_find(scene, CPU_MODE_USER, address);

	return mapping && mapping->object->loaders;
}

/* A guess that errs either way, since it does not unwind. That costs only time. */
static bool would_wait(const struct catalog *catalog, const struct item *item)
{
	struct sample sample;

	if (item->record.type != RECORD_SAMPLE || item->deferred_callchain.data)
		return false;
	if (record_cpu_mode(&item->record) != CPU_MODE_USER && catalog->kernel_loaders)
		return true;
	if (!catalog->user_loaders || !item_sample(item, &sample))
		return false;
	for (size_t i = 0; i < sample.callchain.count; i++) {
		if (is_loading(item->scene, words_at(&sample.callchain, i)))
			return true;
	}
	return is_loading(item->scene, sample.ip);
}

bool postponed_is_taking(const struct postponed *postponed, const struct catalog *catalog)
{
	return catalog_is_loading(catalog) && postponed->bytes < MOST_BYTES;
}

struct error *postponed_offer(struct postponed *postponed, const struct catalog *catalog,
			      struct batch *batch, const struct item *item, bool *taken)
{
	*taken = would_wait(catalog, item);
	if (!*taken)
		return NULL;

	struct postponed_sample sample = { *item, batch->output.size };
	struct record *record = &sample.item.record;

	record->chunk = NULL;
	TRY_ALLOC(record->data = arena_copy(&postponed->records, record->data, record->size));
	TRY_ALLOC(vector_reserve(&postponed->batches, postponed->batches.count + 1) &&
		  vector_push(&postponed->samples, sample));
	if (!postponed_has_batch(postponed, batch))
		postponed->batches.items[postponed->batches.count++].batch = batch;
	vector_last(&postponed->batches)->end = postponed->samples.count;
	postponed->bytes += sizeof(sample) + record->size;
	return NULL;
}

struct error *postponed_detach(struct postponed *postponed, struct batch *batch)
{
	postponed->batches.count--;
	if (!vector_push(&postponed->scenes, batch->scenes)) {
		postponed_clear(postponed);
		return error_no_memory();
	}
	postponed->bytes += batch->scenes.list.count * sizeof(struct scene);
	batch->scenes = (struct scenes){};
	return NULL;
}

void postponed_clear(struct postponed *postponed)
{
	vector_deinit(&postponed->samples);
	vector_deinit(&postponed->batches);
	arena_deinit(&postponed->records);
}

void postponed_deinit(struct postponed *postponed)
{
	postponed_clear(postponed);
	vector_for_each(scenes, &postponed->scenes)
		scenes_deinit(scenes);
	vector_deinit(&postponed->scenes);
}
