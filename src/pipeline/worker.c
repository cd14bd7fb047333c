#include "pipeline/worker.h"

#define PREFETCH_ITEMS (2 * RESOLVER_WARM_ITEMS)
#define PREFETCH_BYTES (3 * CACHE_LINE)

struct error *worker_init(struct worker *worker, const struct session *session, struct view *view)
{
	worker->view = view;
	worker->session = session;
	TRY(resolver_create(session->catalog, &worker->resolver));
	TRY_ALLOC(worker->state = calloc(1, MAX(view->worker_size, 1)));
	return view->worker_init ? view->worker_init(view, worker->state, worker->resolver) : NULL;
}

void worker_deinit(struct worker *worker)
{
	if (worker->state && worker->view->worker_deinit)
		worker->view->worker_deinit(worker->state);
	free(worker->state);
	postponed_deinit(&worker->postponed);
	resolver_destroy(worker->resolver);
	error_destroy(worker->malformed);
}

static struct error *process_item(struct worker *worker, const struct item *item,
				  struct buffer *out)
{
	const struct view *view = worker->view;
	const struct filter *filter = worker->session->filter;
	struct sample sample;

	if (item->record.type != RECORD_SAMPLE)
		return view->record ? view->record(worker->state, item, out) : NULL;
	if (!item_sample(item, &sample))
		return record_malformed(&item->record);
	TRY(tally_note_sample(resolver_tally(worker->resolver), item->scene->comm, sample.id.time));
	if (!view->sample || (filter && !filter_accepts(filter, worker->resolver, item, &sample)))
		return NULL;
	return view->sample(worker->state, item, &sample, out);
}

static void note_malformed(struct worker *worker, const struct item *item, struct error *error)
{
	if (worker->malformed && worker->malformed_sequence < item->sequence) {
		error_destroy(error);
		return;
	}
	error_destroy(worker->malformed);
	worker->malformed = error;
	worker->malformed_sequence = item->sequence;
}

/* Slices leave these out, so that their records are first touched when they have been fetched. */
static void read_headers(struct item *items, size_t count)
{
	for (struct item *item = items; item < items + count; item++) {
		if (item->record.type == RECORD_SAMPLE)
			record_read_misc(&item->record);
	}
}

struct error *worker_process(struct worker *worker, struct item *items, size_t count,
			     struct buffer *out)
{
	const struct view *view = worker->view;
	bool names = view->sample && !view->needs_no_names;

	for (size_t i = 0; i < count; i++) {
		size_t size_before = out->size;

		if (i + PREFETCH_ITEMS < count)
			prefetch_bytes(items[i + PREFETCH_ITEMS].record.data, PREFETCH_BYTES);
		if (i % RESOLVER_WARM_ITEMS == 0)
			read_headers(&items[i], MIN(count - i, RESOLVER_WARM_ITEMS));
		if (names && i % RESOLVER_WARM_ITEMS == 0)
			resolver_warm(worker->resolver, &items[i],
				      MIN(count - i, RESOLVER_WARM_ITEMS), view->renders);

		struct error *error = process_item(worker, &items[i], out);

		if (likely(!error))
			continue;
		if (error->code != ERROR_CORRUPT)
			return error;
		out->size = size_before;
		note_malformed(worker, &items[i], error);
	}
	TRY(resolver_check(worker->resolver));
	return buffer_check(out);
}

struct error *worker_process_postponed(struct worker *worker)
{
	CLEANUP(buffer_deinit) struct buffer no_output = {};
	struct postponed *postponed = &worker->postponed;
	struct error *error =
		worker_process(worker, postponed->items.items, postponed->items.count, &no_output);

	postponed_clear(postponed);
	return error;
}

struct error *worker_process_batch(struct worker *worker, struct batch *batch)
{
	const struct catalog *catalog = worker->session->catalog;

	if (worker->view->any_order && unlikely(catalog_is_loading(catalog))) {
		read_headers(batch->items.items, batch->items.count);
		TRY(postponed_take(&worker->postponed, catalog, batch));
	} else if (unlikely(worker->postponed.items.count)) {
		TRY(worker_process_postponed(worker));
	}
	return worker_process(worker, batch->items.items, batch->items.count, &batch->output);
}
