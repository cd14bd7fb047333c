#include "pipeline/outcome.h"

#define PREFETCH_DISTANCE KIB

static bool is_loading(const struct scene *scene, u64 address)
{
	const struct mapping *mapping = scene_find(scene, CPU_MODE_USER, address);

	return mapping && mapping->object->loaders;
}

/* A guess that errs either way, since it does not unwind. That costs only time. */
bool item_would_wait(const struct item *item, const struct catalog *catalog)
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

void postponed_add(struct buffer *row, const struct item *item, size_t position)
{
	struct postponed_sample sample = { *item, position };

	sample.item.record.chunk = NULL;
	buffer_append(row, &sample, sizeof(sample));
	buffer_append(row, item->record.data, item->record.size);
}

struct postponed_sample postponed_take(struct bytes *row)
{
	struct postponed_sample sample;

	prefetch_bytes(row->data + PREFETCH_DISTANCE, 4 * CACHE_LINE);
	memcpy(&sample, row->data, sizeof(sample));
	sample.item.record.data = row->data + sizeof(sample);
	row->data += sizeof(sample) + sample.item.record.size;
	row->size -= sizeof(sample) + sample.item.record.size;
	return sample;
}

size_t outcome_size(const struct outcome *outcome)
{
	/* An arena has room to grow. */
	size_t scenes = 2 * outcome->scenes.list.count * sizeof(struct scene);

	return sizeof(*outcome) + outcome->text.capacity + outcome->expansion.capacity +
	       outcome->postponed.capacity + scenes;
}

void outcome_destroy(struct outcome *outcome)
{
	if (!outcome)
		return;
	buffer_deinit(&outcome->text);
	buffer_deinit(&outcome->expansion);
	error_destroy(outcome->failure);
	buffer_deinit(&outcome->postponed);
	scenes_deinit(&outcome->scenes);
	free(outcome);
}
