#include "pipeline/worker.h"

#define PREFETCH_ITEMS (3 * RESOLVER_WARM_ITEMS)
#define PREFETCH_BYTES (3 * CACHE_LINE)

struct error *worker_init(struct worker *worker, const struct session *session, struct view *view)
{
	worker->view = view;
	worker->session = session;
	TRY(resolver_create(session->catalog, &worker->resolver));
	worker->census = &resolver_tally(worker->resolver)->census;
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

static ALWAYS_INLINE struct error *process_item(struct worker *worker, const struct item *item,
						struct buffer *out)
{
	const struct view *view = worker->view;
	const struct filter *filter = worker->session->filter;
	struct sample sample;

	if (item->record.type != RECORD_SAMPLE)
		return view->record ? view->record(worker->state, item, out) : NULL;
	if (!item_sample(item, &sample))
		return record_malformed(&item->record);
	TRY_ALLOC(census_add(worker->census, item->scene->comm, sample.id.time));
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

static ALWAYS_INLINE struct error *process(struct worker *worker, const struct item *item,
					   struct buffer *out)
{
	size_t size_before = out->size;
	struct error *error = process_item(worker, item, out);

	if (likely(!error) || error->code != ERROR_CORRUPT)
		return error;
	out->size = size_before;
	note_malformed(worker, item, error);
	return NULL;
}

struct error *worker_process(struct worker *worker, const struct item *item, struct buffer *out)
{
	return process(worker, item, out);
}

/* For the next few items. */
static void prepare(struct worker *worker, struct item *items, const struct item *end,
		    struct warming *warming)
{
	const struct view *view = worker->view;
	size_t count = MIN((size_t)(end - items), RESOLVER_WARM_ITEMS);

	for (size_t i = 0; i < count; i++)
		item_complete(&items[i]);
	if (view->sample && !view->needs_no_names)
		resolver_begin_warming(worker->resolver, items, count, warming);
}

/* The text of a live pipe must not be held back while the worker waits for more of it. */
static bool may_postpone(const struct worker *worker)
{
	const struct view *view = worker->view;

	return !view->serial && !view->needs_no_names &&
	       (view->any_order || worker->session->recording->seekable) &&
	       postponed_is_taking(&worker->postponed, worker->session->catalog);
}

static inline void prefetch_record(const struct record *record)
{
	prefetch_bytes(record->data, PREFETCH_BYTES);
	if (likely(record->size < 4 * PREFETCH_BYTES))
		return;
	/* A stack copy is read from its start, and its end says how much of it is filled. */
	prefetch_bytes(record->data + PREFETCH_BYTES, 3 * PREFETCH_BYTES);
	prefetch_line(record->data + record->size - 2 * sizeof(u64));
}

static struct error *process_or_postpone(struct worker *worker, struct batch *batch,
					 const struct item *item)
{
	bool taken = false;

	TRY(postponed_offer(&worker->postponed, worker->session->catalog, batch, item, &taken));
	return taken ? NULL : worker_process(worker, item, &batch->output);
}

static struct error *process_items(struct worker *worker, struct batch *batch)
{
	struct item *item = batch->items.items, *const end = item + batch->items.count;
	struct warming warming = { .memos_are_renderings = worker->view->renders };

	for (size_t i = 0; i < MIN(batch->items.count, PREFETCH_ITEMS); i++)
		prefetch_record(&item[i].record);
	prepare(worker, item, end, &warming);
	while (item < end) {
		struct item *group_end = item + MIN((size_t)(end - item), RESOLVER_WARM_ITEMS);

		resolver_finish_warming(worker->resolver, &warming);
		prepare(worker, group_end, end, &warming);
		for (bool postpones = may_postpone(worker); item < group_end; item++) {
			if (likely(end - item > (ptrdiff_t)PREFETCH_ITEMS))
				prefetch_record(&item[PREFETCH_ITEMS].record);
			TRY(unlikely(postpones) ? process_or_postpone(worker, batch, item) :
						  process(worker, item, &batch->output));
		}
	}
	TRY(resolver_check(worker->resolver));
	return buffer_check(&batch->output);
}

struct error *worker_process_batch(struct worker *worker, struct batch *batch)
{
	struct error *error = batch->items.count ? process_items(worker, batch) : NULL;

	if (worker->view->any_order && postponed_has_batch(&worker->postponed, batch))
		return error_first(error, postponed_detach(&worker->postponed, batch));
	return error;
}

/* Copies `text` to `out`, with the text of the samples from `first` to `end` put in. */
static struct error *splice_postponed(struct worker *worker, size_t first, size_t end,
				      struct bytes text, struct buffer *out)
{
	struct postponed_sample *samples = worker->postponed.samples.items;
	size_t copied = 0;

	for (size_t i = first; i < end; i++) {
		if (text.size && samples[i].position > copied)
			buffer_append(out, text.data + copied, samples[i].position - copied);
		copied = samples[i].position;
		TRY(worker_process(worker, &samples[i].item, out));
	}
	if (text.size > copied)
		buffer_append(out, text.data + copied, text.size - copied);
	TRY(resolver_check(worker->resolver));
	return buffer_check(out);
}

struct error *worker_process_postponed(struct worker *worker)
{
	const struct postponed *postponed = &worker->postponed;
	CLEANUP(buffer_deinit) struct buffer spare = {};
	size_t first = 0;

	vector_for_each(waiting, &postponed->batches) {
		struct batch *batch = waiting->batch;
		struct buffer incomplete = batch->output;

		batch->output = spare;
		batch->failure =
			error_first(splice_postponed(worker, first, waiting->end,
						     buffer_bytes(&incomplete), &batch->output),
				    batch->failure);
		spare = incomplete;
		spare.size = 0;
		first = waiting->end;
	}
	return splice_postponed(worker, first, postponed->samples.count, (struct bytes){}, &spare);
}
