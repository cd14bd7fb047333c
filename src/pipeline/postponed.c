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

static bool keep_copy(struct postponed *postponed, struct item item)
{
	item.record.chunk = NULL;
	item.record.data = arena_copy(&postponed->records, item.record.data, item.record.size);
	postponed->bytes += sizeof(item) + item.record.size;
	return item.record.data && vector_push(&postponed->items, item);
}

struct error *postponed_take(struct postponed *postponed, const struct catalog *catalog,
			     struct batch *batch)
{
	size_t kept = 0;

	if (postponed->bytes > MOST_BYTES)
		return NULL;
	TRY_ALLOC(vector_reserve(&postponed->scenes, postponed->scenes.count + 1));
	vector_for_each(item, &batch->items) {
		if (would_wait(catalog, item))
			TRY_ALLOC(keep_copy(postponed, *item));
		else
			batch->items.items[kept++] = *item;
	}
	if (kept == batch->items.count)
		return NULL;
	batch->items.count = kept;
	postponed->bytes += batch->scenes.list.count * sizeof(struct scene);
	postponed->scenes.items[postponed->scenes.count++] = batch->scenes;
	batch->scenes = (struct scenes){};
	return NULL;
}

void postponed_clear(struct postponed *postponed)
{
	vector_deinit(&postponed->items);
	arena_deinit(&postponed->records);
}

void postponed_deinit(struct postponed *postponed)
{
	postponed_clear(postponed);
	vector_for_each(scenes, &postponed->scenes)
		scenes_deinit(scenes);
	vector_deinit(&postponed->scenes);
}
