#include "pipeline/driver.h"

#include <pthread.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "pipeline/location_exchange.h"
#include "pipeline/outbox.h"
#include "pipeline/sequencer.h"

/* Of text that is emitted as it is expanded, and so stays in the CPU's cache. */
#define PIECE_SIZE (128 * KIB)
#define SHORTEST_PAUSE_NS 50000
#define LONGEST_PAUSE_NS 2000000

struct driver {
	struct location_exchange exchange;
	struct view *view;
	struct session *session;
	VECTOR(struct worker) workers;

	/* For driver_step(). */
	size_t next_item;
	struct buffer unread_text;

	pthread_mutex_t sequencer_lock;
	struct sequencer sequencer;
	u64 batches_filled;

	struct outbox outbox;
	struct error *failure;
};

static struct error *start(struct driver *driver, unsigned int workers)
{
	struct session *session = driver->session;

	if (session->options.has_huge_heaps)
		memory_prefer_huge_heap();
	if (!driver->view->needs_no_names && !driver->view->no_samples)
		TRY(session_prepare_names(session));
	tally_deinit(&session->tally);
	TRY(sequencer_init(&driver->sequencer, session, driver->view, session->options.jobs));
	TRY_ALLOC(vector_extend(&driver->workers, workers));
	for (unsigned int i = 0; i < workers; i++) {
		struct worker *worker = &driver->workers.items[i];

		TRY(worker_init(worker, session, driver->view));
		if (driver->view->shares_locations && workers > 1)
			resolver_share(worker->resolver, &driver->exchange, i, workers);
	}
	return NULL;
}

struct error *driver_open(struct session *session, struct view *view, unsigned int workers,
			  struct driver **driver)
{
	TRY_ALLOC(*driver = aligned_alloc(CACHE_LINE, sizeof(**driver)));
	**driver = (struct driver){
		.view = view,
		.session = session,
		/* A turn at the sequencer is shorter than falling asleep and waking up. */
		.sequencer_lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
	};
	outbox_init(&(*driver)->outbox, view, session->catalog, workers);

	struct error *error = start(*driver, workers);

	if (error)
		driver_close(driver);
	return error;
}

void driver_close(struct driver **variable)
{
	AUTO_FREE struct driver *driver = TAKE(*variable);

	if (!driver)
		return;
	vector_for_each(worker, &driver->workers)
		worker_deinit(worker);
	outbox_deinit(&driver->outbox);
	sequencer_deinit(&driver->sequencer);
	vector_deinit(&driver->workers);
	location_exchange_deinit(&driver->exchange);
	buffer_deinit(&driver->unread_text);
	error_destroy(driver->failure);
}

static bool lock_within(pthread_mutex_t *lock, u64 nanoseconds)
{
	struct timespec end;

	clock_gettime(CLOCK_REALTIME, &end);
	nanoseconds += end.tv_nsec;
	end = (struct timespec){ end.tv_sec + (time_t)(nanoseconds / NSEC_PER_SEC),
				 (long)(nanoseconds % NSEC_PER_SEC) };
	return pthread_mutex_timedlock(lock, &end) == 0;
}

/*
 * While another worker has the sequencer, this one indexes what it will need next. That can be
 * much, as when a long round begins, so it looks again now and then.
 */
static void lock_sequencer(struct driver *driver)
{
	for (u64 pause = SHORTEST_PAUSE_NS; pause <= LONGEST_PAUSE_NS; pause *= 2) {
		for (; reader_index_ahead(driver->sequencer.reader); pause = SHORTEST_PAUSE_NS) {
			if (pthread_mutex_trylock(&driver->sequencer_lock) == 0)
				return;
		}
		if (lock_within(&driver->sequencer_lock, pause))
			return;
	}
	pthread_mutex_lock(&driver->sequencer_lock);
}

/* Returns the batch's number. */
static u64 fill(struct driver *driver, struct batch *batch, bool *is_last)
{
	lock_sequencer(driver);
	sequencer_fill(&driver->sequencer, batch);
	*is_last = driver->sequencer.ended;

	u64 number = driver->batches_filled++;

	pthread_mutex_unlock(&driver->sequencer_lock);
	batch_expand(batch);
	return number;
}

static struct error *emit_if_due(struct driver *driver, struct worker *worker,
				 const struct outcome *outcome)
{
	TRY(buffer_check(&worker->expansion));
	return outbox_emit_if_due(&driver->outbox, outcome, &worker->expansion);
}

/* Adds a part of the outcome to its final text. */
static struct error *expand(struct driver *driver, struct worker *worker,
			    const struct outcome *outcome, struct bytes part)
{
	struct buffer *text = &worker->expansion;

	/* Growing step by step would copy, and touch twice the memory. */
	if (part.size && !text->capacity)
		TRY_ALLOC(buffer_reserve(text, PIECE_SIZE * 9 / 8));
	while (part.size) {
		size_t enough = align_up(text->size + 1, PIECE_SIZE);

		if (driver->view->expand) {
			driver->view->expand(&part, text, enough);
		} else {
			buffer_append(text, part.data, part.size);
			part.size = 0;
		}
		if (text->size >= enough)
			TRY(emit_if_due(driver, worker, outcome));
	}
	return NULL;
}

static struct error *expand_and_fill_gaps(struct driver *driver, struct worker *worker,
					  const struct outcome *outcome)
{
	size_t done = 0;
	struct bytes filling;

	for (struct bytes rest = buffer_bytes(&outcome->postponed); rest.size;) {
		struct postponed_sample sample = postponed_take(&rest);

		TRY(expand(driver, worker, outcome, outcome_text(outcome, done, sample.position)));
		TRY(worker_fill_gap(worker, &sample.item, &filling));
		TRY(expand(driver, worker, outcome, filling));
		done = sample.position;
	}
	TRY(expand(driver, worker, outcome, outcome_text(outcome, done, outcome->text.size)));
	return emit_if_due(driver, worker, outcome);
}

static void complete(struct driver *driver, struct worker *worker, struct outcome *outcome)
{
	if (!outcome->text.failed)
		outcome->failure = error_first(expand_and_fill_gaps(driver, worker, outcome),
					       outcome->failure);
	outcome->is_draft = false;
	outcome->text.size = 0;
	if (worker->expansion.size) {
		outcome->expander = worker;
		outcome->expansion = worker->expansion;
		worker->expansion = (struct buffer){};
	}
	if (!outcome->postponed.size)
		return;
	buffer_deinit(&outcome->postponed);
	pthread_mutex_lock(&driver->sequencer_lock);
	scenes_clear(&outcome->scenes);
	pthread_mutex_unlock(&driver->sequencer_lock);
}

static struct error *work(void *context, size_t index, size_t thread)
{
	struct driver *driver = context;
	struct worker *worker = &driver->workers.items[index];

	if (thread && driver->session->options.has_huge_heaps)
		memory_prefer_huge_heap();
	for (struct outcome *outcome; (outcome = outbox_take(&driver->outbox, worker));) {
		bool is_new = outcome_is_complete(outcome), is_last = false;

		if (is_new) {
			outcome->number = fill(driver, &worker->batch, &is_last);
			worker_process_batch(worker, outcome);
		}
		if (!is_new || (outcome->is_draft && !outcome->postponed.size &&
				outbox_is_due_soon(&driver->outbox, outcome)))
			complete(driver, worker, outcome);
		outbox_hand_in(&driver->outbox, outcome, is_last);
	}
	return NULL;
}

void driver_run(struct driver *driver)
{
	struct error *error =
		parallel_for(driver->workers.count, driver->workers.count, work, driver);

	driver->failure = error_first(TAKE(driver->outbox.failure), error);
}

bool driver_step(struct driver *driver)
{
	struct batch *batch = &driver->workers.items->batch;
	bool is_last;

	while (driver->next_item == batch->items.count) {
		if (driver->sequencer.ended)
			return false;
		fill(driver, batch, &is_last);
		driver->next_item = driver->unread_text.size = 0;
	}

	struct item *item = &batch->items.items[driver->next_item++];

	item_complete(item);
	driver->failure = worker_process(driver->workers.items, item, &driver->unread_text);
	return !driver->failure;
}

static struct error *merge_workers(struct driver *driver)
{
	struct session *session = driver->session;
	struct worker *first_malformed = driver->workers.items;

	vector_for_each(worker, &driver->workers) {
		if (driver->view->worker_merge)
			TRY(driver->view->worker_merge(driver->view, worker->state));
		TRY(tally_merge(&session->tally, resolver_tally(worker->resolver)));
		if (worker->malformed &&
		    (!first_malformed->malformed ||
		     worker->malformed_sequence < first_malformed->malformed_sequence))
			first_malformed = worker;
	}
	return error_wrap(TAKE(first_malformed->malformed), "%s", session->recording->path);
}

struct error *driver_finish(struct driver *driver)
{
	struct sequencer *sequencer = &driver->sequencer;
	struct tally *tally = &driver->session->tally;
	bool failed = driver->failure && driver->failure->code != ERROR_STOP;
	struct error *error = failed ? TAKE(driver->failure) : merge_workers(driver);

	if (error && error->code != ERROR_CORRUPT)
		return error;
	error = error_first(tally_merge(tally, &sequencer->tally),
			    error_first(TAKE(sequencer->failure), error));
	tally_sort(tally);
	return error;
}
