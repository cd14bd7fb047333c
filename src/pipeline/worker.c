#include "pipeline/worker.h"

struct error *worker_init(struct worker *worker, const struct session *session, struct view *view)
{
	worker->view = view;
	worker->filter = session->filter;
	TRY(resolver_create(session->catalog, &worker->resolver));
	TRY_ALLOC(worker->state = calloc(1, MAX(view->worker_size, 1)));
	return view->worker_init ? view->worker_init(view, worker->state, worker->resolver) : NULL;
}

void worker_deinit(struct worker *worker)
{
	if (worker->state && worker->view->worker_deinit)
		worker->view->worker_deinit(worker->state);
	free(worker->state);
	resolver_destroy(worker->resolver);
	error_destroy(worker->malformed);
}

static struct error *process_item(struct worker *worker, const struct item *item,
				  struct buffer *out)
{
	const struct view *view = worker->view;
	struct sample sample;

	if (item->record.type != RECORD_SAMPLE)
		return view->record ? view->record(worker->state, item, out) : NULL;
	if (!item_sample(item, &sample))
		return record_malformed(&item->record);
	TRY(tally_note_sample(resolver_tally(worker->resolver), item->scene->comm, sample.id.time));
	if (!view->sample ||
	    (worker->filter && !filter_accepts(worker->filter, worker->resolver, item, &sample)))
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

struct error *worker_process(struct worker *worker, const struct item *items, size_t count,
			     struct buffer *out)
{
	const struct view *view = worker->view;
	bool names = view->sample && !view->needs_no_names;

	for (size_t i = 0; i < count; i++) {
		size_t size_before = out->size;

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
