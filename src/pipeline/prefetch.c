#include "pipeline/prefetch.h"

#include "base/parallel.h"
#include "symbols/file_object.h"

/* They mostly wait for the network, so their number is not that of the CPUs. */
#define DOWNLOAD_THREADS 6

struct prefetch {
	const struct hits *hits;
	enum prefetch_need need;
};

/* Each object asks for a download itself, where its local files fall short. */
static struct error *load(void *context, size_t index, UNUSED size_t thread)
{
	const struct prefetch *prefetch = context;
	const struct hit *hit = &prefetch->hits->list.items[index];
	struct symbol_match match;

	switch (hit->object->identity.kind) {
	case OBJECT_FILE:
	case OBJECT_VDSO:
		file_object_file(hit->object, NEED_CODE);
		file_object_file(hit->object, NEED_SYMBOLS);
		if (prefetch->need == PREFETCH_SOURCE)
			file_object_file(hit->object, NEED_DWARF);
		break;
	case OBJECT_KERNEL:
	case OBJECT_MODULE:
		object_find_symbol(hit->object, hit->offset, &match);
		break;
	default:
		break;
	}
	return NULL;
}

void prefetch_hits(const struct hits *hits, enum prefetch_need need)
{
	struct prefetch prefetch = { hits, need };
	size_t count = 0;

	while (count < hits->list.count && hits->list.items[count].samples)
		count++;
	error_destroy(parallel_for(count, DOWNLOAD_THREADS, load, &prefetch));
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
