#include "pipeline/outcome.h"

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

struct error *outcome_offer(struct outcome *outcome, const struct catalog *catalog,
			    const struct item *item, bool *taken)
{
	*taken = would_wait(catalog, item);
	if (!*taken)
		return NULL;

	struct postponed_sample sample = { *item, outcome->text.size };
	struct record *record = &sample.item.record;

	record->chunk = NULL;
	TRY_ALLOC(record->data = arena_copy(&outcome->records, record->data, record->size));
	TRY_ALLOC(vector_push(&outcome->postponed, sample));
	outcome->record_bytes += record->size;
	return NULL;
}

size_t outcome_size(const struct outcome *outcome)
{
	size_t postponed = outcome->record_bytes +
			   outcome->postponed.count * sizeof(struct postponed_sample) +
			   outcome->scenes.list.count * sizeof(struct scene);

	return sizeof(*outcome) + outcome->text.capacity + outcome->expansion.capacity +
	       2 * postponed;
}

void outcome_drop_postponed(struct outcome *outcome)
{
	vector_deinit(&outcome->postponed);
	arena_deinit(&outcome->records);
	outcome->record_bytes = 0;
}

void outcome_destroy(struct outcome *outcome)
{
	if (!outcome)
		return;
	buffer_deinit(&outcome->text);
	buffer_deinit(&outcome->expansion);
	error_destroy(outcome->failure);
	outcome_drop_postponed(outcome);
	scenes_deinit(&outcome->scenes);
	free(outcome);
}
