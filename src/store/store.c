#include "store/store.h"

#include <errno.h>

#include "store/download.h"
#include "store/origin.h"

struct error *store_init(struct store *store, const struct store_options *options,
			 const struct recording *recording, atomic_bool *out_of_memory)
{
	*store = (struct store){ .options = *options,
				 .recording = recording,
				 .out_of_memory = out_of_memory };
	if (options->symfs)
		TRY_ALLOC(store->caches[store->cache_count++] =
				  arena_format(&store->arena, "%s/.debug", options->symfs));
	if (options->cache)
		store->caches[store->cache_count++] = options->cache;
	TRY_ALLOC(store->origin = origin_state_create());
	if (options->debuginfod_urls)
		TRY_ALLOC(store->downloads = downloads_create(store));
	return NULL;
}

void store_deinit(struct store *store)
{
	downloads_destroy(store->downloads);
	free(store->origin);
	table_deinit(&store->write_times);
	arena_deinit(&store->arena);
}

static bool append_attempt(struct arena *arena, struct attempt **end, const char *path,
			   const char *refusal)
{
	struct attempt *attempt = arena_alloc(arena, sizeof(*attempt));

	if (!attempt)
		return false;
	attempt->path = arena_string(arena, path);
	attempt->refusal = refusal ? arena_string(arena, refusal) : NULL;
	if (!attempt->path || (refusal && !attempt->refusal))
		return false;
	while (*end)
		end = &(*end)->next;
	*end = attempt;
	return true;
}

void query_note_attempt(const struct file_query *query, const char *path, const char *refusal)
{
	struct store *store = query->store;

	log_verbose(store->options.log, "%s: %s: %s", query->identity->path, path,
		    refusal ? refusal : "used");
	pthread_mutex_lock(&store->lock);
	if (!append_attempt(&store->arena, query->attempts, path, refusal))
		store_note_out_of_memory(store);
	pthread_mutex_unlock(&store->lock);
}

const char *error_cause(const struct error *error, const char *path)
{
	const char *message = error->message;

	if (starts_with(message, path) && starts_with(message + strlen(path), ": "))
		return message + strlen(path) + strlen(": ");
	return message;
}

void query_note_error(const struct file_query *query, const char *path, const struct error *error)
{
	struct store *store = query->store;

	if (error->errnum == ENOMEM && !*store->out_of_memory)
		log_warning(store->options.log,
			    "cannot map %s: see `ulimit -v` and vm.max_map_count", path);
	if (error->code == ERROR_NO_MEMORY || error->errnum == ENOMEM)
		store_note_out_of_memory(store);
	query_note_attempt(query, path, error_cause(error, path));
}
