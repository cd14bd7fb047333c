#include "pipeline/driver.h"

#include <pthread.h>

#include "base/parallel.h"
#include "pipeline/location_exchange.h"
#include "pipeline/sequencer.h"
#include "pipeline/worker.h"

/*
 * The others may run ahead of a worker that is held up: by this many batches, and further until the
 * outcomes that wait take this much memory. Loading symbols takes longest.
 */
#define BATCHES_PER_WORKER 4
#define WAITING_BYTES (4 * MIB)
#define WAITING_BYTES_WHILE_LOADING (12 * MIB)

/* Of text that is emitted as it is expanded, and so stays in the CPU's cache. */
#define PIECE_SIZE (128 * KIB)

struct driver {
	struct view *view;
	struct session *session;
	VECTOR(struct worker) workers;
	struct location_exchange exchange;

	/* For driver_step(). */
	size_t next_item;
	struct buffer unread_text;

	pthread_mutex_t sequencer_lock;
	struct sequencer sequencer;
	u64 batches_filled;

	pthread_mutex_t lock; /* for the rest */
	pthread_cond_t changed;
	size_t outcome_count, waiting_bytes;
	TAILQ_HEAD(outcomes, outcome) incomplete; /* by number */
	struct table finished;			  /* outcomes, by number */
	_Atomic u64 batches_emitted; /* whoever has the next one may emit, and need not lock */
	bool emitting, closing;
	struct error *failure;
};

static struct error *start(struct driver *driver, unsigned int workers)
{
	struct session *session = driver->session;

	if (!driver->view->needs_no_names && !driver->view->no_samples)
		TRY(session_prepare_names(session));
	tally_deinit(&session->tally);
	TRY(sequencer_init(&driver->sequencer, session, driver->view, session->options.jobs));
	TRY_ALLOC(vector_extend(&driver->workers, workers));
	for (unsigned int i = 0; i < workers; i++) {
		struct worker *worker = &driver->workers.items[i];

		TRY(worker_init(worker, session, driver->view));
		if (driver->view->renders && workers > 1)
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
		.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
		.changed = PTHREAD_COND_INITIALIZER,
		.incomplete = TAILQ_HEAD_INITIALIZER((*driver)->incomplete),
	};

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
	table_for_each(slot, &driver->finished)
		outcome_destroy(slot->pointer);
	sequencer_deinit(&driver->sequencer);
	vector_deinit(&driver->workers);
	table_deinit(&driver->finished);
	location_exchange_deinit(&driver->exchange);
	buffer_deinit(&driver->unread_text);
	error_destroy(driver->failure);
}

/* With the lock held. */
static void stop_filling(struct driver *driver, struct error *error)
{
	driver->failure = error_first(driver->failure, error);
	driver->closing = true;
	pthread_cond_broadcast(&driver->changed);
}

/* While another worker has the sequencer, this one indexes what it will need next. */
static void lock_sequencer(struct driver *driver)
{
	struct record_source *reader = driver->sequencer.reader;

	while (reader_index_ahead(reader)) {
		if (pthread_mutex_trylock(&driver->sequencer_lock) == 0)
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

static struct error *emit(struct driver *driver, struct buffer *text)
{
	struct bytes bytes = buffer_bytes(text);

	text->size = 0;
	if (!driver->view->emit || !bytes.size || text->failed)
		return NULL;
	return driver->view->emit(driver->view, bytes);
}

static bool is_due(const struct driver *driver, const struct outcome *outcome)
{
	return outcome->number == driver->batches_emitted;
}

static size_t usual_lead(const struct driver *driver)
{
	return driver->workers.count * BATCHES_PER_WORKER;
}

/* Text takes several times the room of its draft, so it should not have to wait long. */
static bool is_due_soon(const struct driver *driver, const struct outcome *outcome)
{
	return outcome->number - driver->batches_emitted < usual_lead(driver) / 2;
}

static struct error *expand(struct driver *driver, struct worker *worker, struct outcome *outcome)
{
	struct bytes draft = worker_renew_text(worker, outcome);

	outcome->is_draft = false;
	while (draft.size) {
		driver->view->expand(&draft, &outcome->text, outcome->text.size + PIECE_SIZE);
		if (draft.size && is_due(driver, outcome))
			TRY(emit(driver, &outcome->text));
	}
	return buffer_check(&outcome->text);
}

static void complete(struct driver *driver, struct worker *worker, struct outcome *outcome)
{
	if (outcome->postponed.count) {
		worker_fill_gaps(worker, outcome);
		pthread_mutex_lock(&driver->sequencer_lock);
		scenes_clear(&outcome->scenes);
		pthread_mutex_unlock(&driver->sequencer_lock);
	}
	if (outcome->is_draft)
		outcome->failure = error_first(expand(driver, worker, outcome), outcome->failure);
}

/* With the lock held, as for the next few. */
static struct buffer take_spare_text(struct worker *worker)
{
	struct buffer text = worker->spare_texts[0];

	worker->spare_texts[0] = worker->spare_texts[1];
	worker->spare_texts[1] = (struct buffer){};
	return text;
}

static void retire(struct driver *driver, struct outcome *outcome, struct error *error)
{
	struct buffer *spares = outcome->author->spare_texts;
	struct buffer text = { outcome->text.data, .capacity = outcome->text.capacity };

	outcome->text = spares[1];
	spares[1] = spares[0];
	spares[0] = text;
	driver->outcome_count--;
	driver->waiting_bytes -= outcome->waiting_bytes;
	error = error_first(error, TAKE(outcome->failure));
	outcome_destroy(outcome);
	if (error)
		stop_filling(driver, error);
	pthread_cond_signal(&driver->changed);
}

/* It drops the lock meanwhile. An outcome's own failure counts in its turn. */
static void emit_in_order(struct driver *driver)
{
	struct outcome *outcome;

	driver->emitting = true;
	while (!driver->failure &&
	       (outcome = table_get(&driver->finished, driver->batches_emitted))) {
		table_remove(&driver->finished, outcome->number);
		pthread_mutex_unlock(&driver->lock);

		struct error *error = emit(driver, &outcome->text);

		pthread_mutex_lock(&driver->lock);
		retire(driver, outcome, error);
		driver->batches_emitted += !driver->failure;
	}
	driver->emitting = false;
}

static void await_turn(struct driver *driver, struct outcome *outcome)
{
	struct table_slot *slot = table_insert(&driver->finished, outcome->number);

	if (!slot) {
		retire(driver, outcome, error_no_memory());
		return;
	}
	slot->pointer = outcome;
	if (!driver->emitting)
		emit_in_order(driver);
}

static void await_completion(struct driver *driver, struct outcome *outcome)
{
	struct outcome *before = TAILQ_LAST(&driver->incomplete, outcomes);

	while (before && before->number > outcome->number)
		before = TAILQ_PREV(before, outcomes, link);
	if (before)
		TAILQ_INSERT_AFTER(&driver->incomplete, before, outcome, link);
	else
		TAILQ_INSERT_HEAD(&driver->incomplete, outcome, link);
}

static void hand_in(struct driver *driver, struct outcome *outcome, bool is_last)
{
	if (is_last || outcome->failure)
		stop_filling(driver, NULL);
	driver->waiting_bytes += outcome_size(outcome) - outcome->waiting_bytes;
	outcome->waiting_bytes = outcome_size(outcome);
	if (!outcome_is_complete(outcome))
		await_completion(driver, outcome);
	else if (driver->view->any_order)
		retire(driver, outcome, NULL);
	else
		await_turn(driver, outcome);
}

static bool may_begin_batch(const struct driver *driver)
{
	bool is_loading = catalog_is_loading(driver->session->catalog);

	return !driver->closing &&
	       (driver->outcome_count < usual_lead(driver) ||
		driver->waiting_bytes < (is_loading ? WAITING_BYTES_WHILE_LOADING : WAITING_BYTES));
}

static bool may_complete_oldest(const struct driver *driver)
{
	const struct outcome *oldest = TAILQ_FIRST(&driver->incomplete);

	return oldest &&
	       (driver->view->any_order || driver->failure || is_due_soon(driver, oldest));
}

/* This and the next drop the lock while they work. */
static void do_new_batch(struct driver *driver, struct worker *worker)
{
	struct outcome *outcome = malloc(sizeof(*outcome));
	bool is_last;

	if (!outcome) {
		stop_filling(driver, error_no_memory());
		return;
	}
	*outcome = (struct outcome){ .text = take_spare_text(worker), .author = worker };
	driver->outcome_count++;
	pthread_mutex_unlock(&driver->lock);
	outcome->number = fill(driver, &worker->batch, &is_last);
	worker_process_batch(worker, outcome);
	if (!outcome->postponed.count && is_due_soon(driver, outcome))
		complete(driver, worker, outcome);
	pthread_mutex_lock(&driver->lock);
	hand_in(driver, outcome, is_last);
}

static void complete_oldest(struct driver *driver, struct worker *worker)
{
	struct outcome *outcome = TAILQ_FIRST(&driver->incomplete);

	TAILQ_REMOVE(&driver->incomplete, outcome, link);
	/* Others may be waiting, and can take the next or stop. */
	pthread_cond_broadcast(&driver->changed);
	pthread_mutex_unlock(&driver->lock);
	complete(driver, worker, outcome);
	pthread_mutex_lock(&driver->lock);
	hand_in(driver, outcome, false);
}

/* No outcome stays incomplete, since a worker that hands one in does not stop before it is taken.
 */
static struct error *work(void *context, size_t index, UNUSED size_t thread)
{
	struct driver *driver = context;
	struct worker *worker = &driver->workers.items[index];

	pthread_mutex_lock(&driver->lock);
	while (!driver->closing || !TAILQ_EMPTY(&driver->incomplete)) {
		bool has_incomplete = may_complete_oldest(driver);

		if (may_begin_batch(driver) &&
		    (!has_incomplete || catalog_is_loading(driver->session->catalog)))
			do_new_batch(driver, worker);
		else if (has_incomplete)
			complete_oldest(driver, worker);
		else
			pthread_cond_wait(&driver->changed, &driver->lock);
	}
	pthread_mutex_unlock(&driver->lock);
	return NULL;
}

void driver_run(struct driver *driver)
{
	struct error *error =
		parallel_for(driver->workers.count, driver->workers.count, work, driver);

	driver->failure = error_first(driver->failure, error);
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
