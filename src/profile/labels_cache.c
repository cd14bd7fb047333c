#include "profile/labels_cache.h"

struct error *labels_cache_find(struct labels_cache *cache,
				const struct labels_description *description, u32 *number)
{
	u32 index = interner_add(&cache->known, description, sizeof(*description));

	TRY_ALLOC(index != INTERNER_NONE);
	if (index == cache->numbers.count) {
		TRY(builder_add_labels(cache->builder, description, number));
		TRY_ALLOC(vector_push(&cache->numbers, *number));
	}
	*number = cache->numbers.items[index];
	return NULL;
}

void labels_cache_deinit(struct labels_cache *cache)
{
	interner_deinit(&cache->known);
	vector_deinit(&cache->numbers);
}
