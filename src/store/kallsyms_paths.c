#include "store/kallsyms_paths.h"

#include <dirent.h>

#include "formats/kernel/kallsyms_reader.h"
#include "store/cache/kernel_cache.h"

bool kallsyms_find_cached(const struct kallsyms_query *query, size_t index, struct buffer *path)
{
	for (size_t i = 0; i < query->store->cache_count; i++) {
		for (size_t copy = 0; cache_find_kallsyms(query->store->caches[i], &query->id,
							  query->reference_address, copy, path);
		     copy++) {
			if (!index--)
				return true;
		}
	}
	return false;
}

static bool has_reference(const struct kallsyms_query *query, const char *path)
{
	u64 address;

	return kallsyms_peek(path, query->reference, SIZE_MAX, &address) &&
	       address == query->reference_address;
}

/* Each copy is named after its time. Takes the newest of the recorded boot. */
static bool find_cached_kcore(const struct kallsyms_query *query, const char *cache,
			      struct buffer *path)
{
	char text[BUILD_ID_TEXT_SIZE];
	struct dirent **entries;
	bool found = false;

	path->size = 0;
	buffer_printf(path, "%s/" CACHE_KCORE_NAME "/%s", cache, build_id_format(&query->id, text));

	size_t directory_size = path->size;
	int count = scandir(buffer_terminate(path), &entries, NULL, alphasort);

	if (count < 0)
		return false;
	while (count--) {
		if (!found && entries[count]->d_name[0] != '.') {
			path->size = directory_size;
			buffer_printf(path, "/%s/kallsyms", entries[count]->d_name);
			found = has_reference(query, buffer_terminate(path));
		}
		free(entries[count]);
	}
	free(entries);
	return found;
}

bool kallsyms_find_with_kcore(const struct kallsyms_query *query, struct buffer *path)
{
	for (size_t i = 0; query->id.size && i < query->store->cache_count; i++) {
		if (find_cached_kcore(query, query->store->caches[i], path))
			return true;
	}
	return false;
}
