#include "pipeline/driver.h"

#include <pthread.h>

#include "base/parallel.h"
#include "pipeline/sequencer.h"
#include "pipeline/worker.h"

/* How far the others may run ahead of a worker that is held up, say by loading symbols. */
#define BATCHES_PER_WORKER 4

struct driver {
	struct view *view;
	struct session *session;
	VECTOR(struct worker) workers;
	size_t next_item; /* for driver_step(), in the first batch */

	pthread_mutex_t sequencer_lock;
	struct sequencer sequencer;
	u64 batches_filled;

	pthread_mutex_t lock; /* for the rest */
	pthread_cond_t batch_freed;
	VECTOR(struct batch) batches;
	VECTOR(struct batch *) idle;
	VECTOR(struct batch *) finished; /* by number, modulo the count */
	u64 batches_emitted;
	bool emitting, closing;
	struct error *failure;
};

static struct error *start(struct driver *driver, unsigned int workers)
{
	struct session *session = driver->session;
	size_t batches = (size_t)workers * BATCHES_PER_WORKER;

	if (!driver->view->needs_no_names && !driver->view->no_samples)
		TRY(session_prepare_names(session));
	tally_deinit(&session->tally);
	TRY(sequencer_init(&driver->sequencer, session, driver->view, session->options.jobs));
	TRY_ALLOC(vector_extend(&driver->batches, batches) &&
		  vector_extend(&driver->finished, batches) &&
		  vector_extend(&driver->workers, workers));
	vector_for_each(batch, &driver->batches)
		TRY_ALLOC(vector_push(&driver->idle, batch));
	vector_for_each(worker, &driver->workers)
		TRY(worker_init(worker, session, driver->view));
	return NULL;
}

struct error *driver_open(struct session *session, struct view *view, unsigned int workers,
			  struct driver **driver)
{
	TRY_ALLOC(*driver = malloc(sizeof(**driver)));
	**driver = (struct driver){
		.view = view,
		.session = session,
		/* A turn at the sequencer is shorter than falling asleep and waking up. */
		.sequencer_lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
		.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
		.batch_freed = PTHREAD_COND_INITIALIZER,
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
	vector_for_each(batch, &driver->batches)
		batch_deinit(batch);
	sequencer_deinit(&driver->sequencer);
	vector_deinit(&driver->workers);
	vector_deinit(&driver->batches);
	vector_deinit(&driver->idle);
	vector_deinit(&driver->finished);
	error_destroy(driver->failure);
}

/* With the lock held. */
static void stop_filling(struct driver *driver, struct error *error)
{
	driver->failure = error_first(driver->failure, error);
	driver->closing = true;
	pthread_cond_broadcast(&driver->batch_freed);
}

static struct batch *take_idle_batch(struct driver *driver, bool wait)
{
	pthread_mutex_lock(&driver->lock);
	while (wait && !driver->idle.count && !driver->closing)
		pthread_cond_wait(&driver->batch_freed, &driver->lock);

	struct batch *batch = driver->closing || !driver->idle.count ?
				      NULL :
				      driver->idle.items[--driver->idle.count];

	pthread_mutex_unlock(&driver->lock);
	return batch;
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

/* Returns whether there is input left after it. */
static bool fill(struct driver *driver, struct batch *batch)
{
	lock_sequencer(driver);
	sequencer_fill(&driver->sequencer, batch);
	batch->number = driver->batches_filled++;

	bool more = !driver->sequencer.ended;

	pthread_mutex_unlock(&driver->sequencer_lock);
	batch_expand(batch);
	return more;
}

static struct batch **finished_slot(struct driver *driver, u64 number)
{
	return &driver->finished.items[number % driver->finished.count];
}

/* With the lock held. */
static void recycle(struct driver *driver, struct batch *batch, struct error *error)
{
	if (error)
		stop_filling(driver, error);
	driver->idle.items[driver->idle.count++] = batch;
	pthread_cond_signal(&driver->batch_freed);
}

/* With the lock held, which it drops meanwhile. A batch's own failure counts in its turn. */
static void emit_in_order(struct driver *driver)
{
	struct batch *batch;

	driver->emitting = true;
	while (!driver->failure &&
	       (batch = TAKE(*finished_slot(driver, driver->batches_emitted)))) {
		struct error *error = NULL;

		pthread_mutex_unlock(&driver->lock);
		if (driver->view->emit && batch->output.size && !batch->output.failed)
			error = driver->view->emit(driver->view, buffer_bytes(&batch->output));
		error = error_first(error, TAKE(batch->failure));
		pthread_mutex_lock(&driver->lock);
		driver->batches_emitted++;
		recycle(driver, batch, error);
	}
	driver->emitting = false;
}

static void hand_in(struct driver *driver, struct batch *batch, bool more)
{
	pthread_mutex_lock(&driver->lock);
	if (!more || batch->failure)
		stop_filling(driver, NULL);
	if (driver->view->any_order) {
		recycle(driver, batch, TAKE(batch->failure));
	} else {
		*finished_slot(driver, batch->number) = batch;
		if (!driver->emitting)
			emit_in_order(driver);
	}
	pthread_mutex_unlock(&driver->lock);
}

static struct error *catch_up(struct driver *driver, struct worker *worker)
{
	struct error *error = worker_process_postponed(worker);

	vector_for_each(waiting, &worker->postponed.batches)
		hand_in(driver, waiting->batch, true);
	postponed_clear(&worker->postponed);
	return error;
}

static struct error *work(void *context, size_t index, UNUSED size_t thread)
{
	struct driver *driver = context;
	struct worker *worker = &driver->workers.items[index];
	const struct postponed *postponed = &worker->postponed;

	for (;;) {
		/* The others may be waiting for the batches that this worker holds back. */
		struct batch *batch = take_idle_batch(driver, !postponed->batches.count);

		if (batch) {
			bool more = fill(driver, batch);

			batch->failure = worker_process_batch(worker, batch);
			batch_release_input(batch);
			if (!postponed_has_batch(postponed, batch))
				hand_in(driver, batch, more);
		} else if (!postponed->samples.count) {
			return NULL;
		}
		if (postponed->samples.count &&
		    (!batch || !catalog_is_loading(driver->session->catalog)))
			TRY(catch_up(driver, worker));
	}
}

void driver_run(struct driver *driver)
{
	struct error *error =
		parallel_for(driver->workers.count, driver->workers.count, work, driver);

	driver->failure = error_first(driver->failure, error);
}

bool driver_step(struct driver *driver)
{
	struct batch *batch = driver->batches.items;

	while (driver->next_item == batch->items.count) {
		if (driver->sequencer.ended)
			return false;
		fill(driver, batch);
		driver->next_item = 0;
	}

	struct item *item = &batch->items.items[driver->next_item++];

	item_complete(item);
	driver->failure = worker_process(driver->workers.items, item, &batch->output);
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
