#include "pipeline/worker.h"

#define PREFETCH_ITEMS (3 * RESOLVER_WARM_ITEMS)
#define PREFETCH_BYTES (3 * CACHE_LINE)
#define PREFETCH_REGISTER_BYTES (2 * CACHE_LINE)
#define PREFETCH_COPY_BYTES (2 * KIB)

struct error *worker_init(struct worker *worker, const struct session *session, struct view *view)
{
	worker->view = view;
	worker->session = session;
	TRY(resolver_create(session->catalog, &worker->resolver));
	if (view->renders)
		resolver_expect_renderings(worker->resolver);
	worker->census = &resolver_tally(worker->resolver)->census;
	TRY_ALLOC(worker->state = calloc(1, MAX(view->worker_size, 1)));
	return view->worker_init ? view->worker_init(view, worker->state, worker->resolver) : NULL;
}

void worker_deinit(struct worker *worker)
{
	if (worker->state && worker->view->worker_deinit)
		worker->view->worker_deinit(worker->state);
	free(worker->state);
	batch_deinit(&worker->batch);
	buffer_deinit(&worker->postponed);
	buffer_deinit(&worker->gap_text);
	buffer_deinit(&worker->expansion);
	for (size_t i = 0; i < ARRAY_SIZE(worker->spare_texts.list); i++) {
		buffer_deinit(&worker->spare_texts.list[i]);
		buffer_deinit(&worker->spare_expansions.list[i]);
	}
	resolver_destroy(worker->resolver);
	error_destroy(worker->malformed);
}

static NEVER_INLINE bool parse_anew(struct worker *worker, const struct item *item)
{
	bool is_usual = sample_is_usual(&item->record) && item_is_as_recorded(item);

	worker->usual_event = is_usual ? item->record.event : NULL;
	return item_sample(item, &worker->sample);
}

static inline bool parse(struct worker *worker, const struct item *item)
{
	if (likely(item->record.event == worker->usual_event && !item->record.swap &&
		   item_is_as_recorded(item)))
		return sample_overwrite(&item->record, &worker->sample);
	return parse_anew(worker, item);
}

static ALWAYS_INLINE struct error *process_item(struct worker *worker, const struct item *item,
						struct buffer *out)
{
	const struct view *view = worker->view;
	const struct filter *filter = worker->session->filter;
	const struct sample *sample = &worker->sample;

	if (unlikely(item->record.type != RECORD_SAMPLE))
		return view->record ? view->record(worker->state, item, out) : NULL;
	if (unlikely(!parse(worker, item)))
		return record_malformed(&item->record);
	TRY_ALLOC(census_add(worker->census, item->scene->comm, sample->id.time));
	if (!view->sample || (filter && !filter_accepts(filter, worker->resolver, item, sample)))
		return NULL;
	return view->sample(worker->state, item, sample, out);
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
static void prepare(struct worker *worker, struct item *items, const struct item *end)
{
	const struct view *view = worker->view;
	size_t count = MIN((size_t)(end - items), RESOLVER_WARM_ITEMS);

	for (size_t i = 0; i < count; i++)
		item_complete(&items[i]);
	resolver_begin_warming(worker->resolver, items,
			       view->sample && !view->needs_no_names ? count : 0);
}

/* The text of a live pipe must not be held back while the worker waits for more of it. */
static bool may_postpone(const struct worker *worker)
{
	const struct view *view = worker->view;

	return !view->serial && !view->needs_no_names &&
	       (view->any_order || worker->session->recording->seekable);
}

static inline void prefetch_record(const struct record *record)
{
	prefetch_bytes(record->data, PREFETCH_BYTES);
	if (likely(record->size < PREFETCH_COPY_BYTES))
		return;
	/* Registers come before a stack copy, and how much of it is filled comes after. */
	prefetch_bytes(record->data + PREFETCH_BYTES, PREFETCH_REGISTER_BYTES);
	prefetch_line(record->data + record->size - 2 * sizeof(u64));
}

/* Each frame's place follows from the one before, so an unwinder's misses would not overlap. */
static inline void prefetch_stack_copy(const struct record *record)
{
	if (unlikely(record->size >= PREFETCH_COPY_BYTES))
		prefetch_for_one_use(record->data + PREFETCH_BYTES,
				     PREFETCH_COPY_BYTES - PREFETCH_BYTES);
}

static struct error *process_or_postpone(struct worker *worker, const struct item *item,
					 struct outcome *outcome)
{
	if (!item_would_wait(item, worker->session->catalog))
		return worker_process(worker, item, &outcome->text);
	postponed_add(&worker->postponed, item, outcome->text.size);
	return buffer_check(&worker->postponed);
}

static struct error *check(const struct worker *worker, const struct buffer *text)
{
	TRY(resolver_check(worker->resolver));
	return buffer_check(text);
}

static ALWAYS_INLINE struct error *process_some(struct worker *worker, const struct item *item,
						const struct item *stop, const struct item *end,
						struct outcome *outcome)
{
	const struct catalog *catalog = worker->session->catalog;

	for (; item < stop; item++) {
		if (likely(end - item > (ptrdiff_t)PREFETCH_ITEMS))
			prefetch_record(&item[PREFETCH_ITEMS].record);
		if (likely(item + 1 < end))
			prefetch_stack_copy(&item[1].record);
		TRY(unlikely(catalog_is_loading(catalog)) && may_postpone(worker) ?
			    process_or_postpone(worker, item, outcome) :
			    process(worker, item, &outcome->text));
	}
	return NULL;
}

/* While one group of items is processed, the next is warmed. */
static struct error *process_items(struct worker *worker, struct outcome *outcome)
{
	size_t count = worker->batch.items.count;
	struct item *group = worker->batch.items.items, *const end = group + count;

	for (size_t i = 0; i < MIN(count, PREFETCH_ITEMS); i++)
		prefetch_record(&group[i].record);
	prepare(worker, group, end);
	for (unsigned int step = 0; step < RESOLVER_WARM_STEPS; step++)
		resolver_warm(worker->resolver, step);
	for (size_t size; (size = MIN((size_t)(end - group), RESOLVER_WARM_ITEMS)); group += size) {
		prepare(worker, group + size, end);
		for (unsigned int step = 0; step < RESOLVER_WARM_STEPS; step++) {
			TRY(process_some(worker, group + size * step / RESOLVER_WARM_STEPS,
					 group + size * (step + 1) / RESOLVER_WARM_STEPS, end,
					 outcome));
			resolver_warm(worker->resolver, step);
		}
	}
	return check(worker, &outcome->text);
}

/* In just as much room as they need, and with their scenes. */
static void hand_over_postponed(struct worker *worker, struct outcome *outcome)
{
	if (!worker->postponed.failed)
		buffer_append(&outcome->postponed, worker->postponed.data, worker->postponed.size);
	worker->postponed.size = 0;
	if (!outcome->postponed.size) {
		/* Text with gaps in it must not go out. */
		outcome->text.failed = true;
		outcome->failure = error_first(outcome->failure, error_no_memory());
		return;
	}
	outcome->scenes = worker->batch.scenes;
	worker->batch.scenes = (struct scenes){};
}

void worker_process_batch(struct worker *worker, struct outcome *outcome)
{
	struct batch *batch = &worker->batch;

	/* Growing step by step would touch twice the memory. A failure stays in the buffer. */
	if (worker->usual_text_size > outcome->text.capacity)
		buffer_reserve(&outcome->text, worker->usual_text_size * 9 / 8);
	if (batch->items.count)
		outcome->failure = process_items(worker, outcome);
	worker->usual_text_size = outcome->text.size;
	batch_release_input(batch);
	outcome->is_draft = worker->view->expand;
	/* The less room it takes while it waits, the further the workers can run ahead. */
	if (catalog_is_loading(worker->session->catalog))
		buffer_trim(&outcome->text);
	if (worker->postponed.size || worker->postponed.failed)
		hand_over_postponed(worker, outcome);
}

struct error *worker_fill_gap(struct worker *worker, const struct item *item, struct bytes *text)
{
	worker->gap_text.size = 0;
	TRY(worker_process(worker, item, &worker->gap_text));
	*text = buffer_bytes(&worker->gap_text);
	return check(worker, &worker->gap_text);
}
