#include "pipeline/prefetch.h"

#include "symbols/file_object.h"

/* They mostly wait for the network, so their number is not that of the CPUs. */
#define DOWNLOAD_THREADS 6
/* Enough for the demanglers, whatever the process's limit. */
#define THREAD_STACK_SIZE (8 * MIB)

struct prefetch {
	const struct hits *hits;
	enum prefetch_need need;
	atomic_size_t next;
};

/* Each object asks for a download itself, where its local files fall short. */
static void load(const struct hit *hit, enum prefetch_need need)
{
	struct symbol_match match;

	switch (hit->object->identity.kind) {
	case OBJECT_FILE:
	case OBJECT_VDSO:
		file_object_file(hit->object, NEED_CODE);
		file_object_file(hit->object, NEED_SYMBOLS);
		if (need == PREFETCH_SOURCE)
			file_object_file(hit->object, NEED_DWARF);
		break;
	case OBJECT_KERNEL:
	case OBJECT_MODULE:
		object_find_symbol(hit->object, hit->offset, &match);
		break;
	default:
		break;
	}
}

static void *work(void *argument)
{
	struct prefetch *prefetch = argument;
	const struct hits *hits = prefetch->hits;

	for (size_t i; (i = prefetch->next++) < hits->list.count && hits->list.items[i].samples;)
		load(&hits->list.items[i], prefetch->need);
	return NULL;
}

void prefetch_hits(const struct hits *hits, enum prefetch_need need)
{
	struct prefetch prefetch = { .hits = hits, .need = need };
	pthread_t threads[DOWNLOAD_THREADS - 1];
	pthread_attr_t attributes;
	size_t started = 0;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
	while (started < ARRAY_SIZE(threads) && started + 1 < hits->list.count &&
	       pthread_create(&threads[started], &attributes, work, &prefetch) == 0)
		started++;
	pthread_attr_destroy(&attributes);
	work(&prefetch);
	while (started)
		pthread_join(threads[--started], NULL);
}

struct error *prefetch_session(struct session *session)
{
	const struct symbol_options *options = &session->options.symbols;
	/* What only unwinding reveals is downloaded when the run gets there. */
	CLEANUP(hits_deinit) struct hits hits = { .no_unwinding = true };

	if (!options->debuginfod_urls || !session->recording->seekable)
		return NULL;

	struct error *error = hits_count(&hits, session, true);

	/* The run itself reports damage. */
	if (error && error->code != ERROR_CORRUPT)
		return error;
	error_destroy(error);
	prefetch_hits(&hits, options->inline_frames || options->source_lines ? PREFETCH_SOURCE :
									       PREFETCH_NAMES);
	return NULL;
}
