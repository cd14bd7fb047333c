#include "pipeline/workers.h"

#include <pthread.h>

#include "base/parallel.h"

/* How far the others may run ahead of a worker that is held up, say by loading symbols. */
#define BATCHES_PER_WORKER 8

struct worker {
	struct pool *pool;
	struct resolver *resolver;
	void *state;		 /* the view's */
	struct error *malformed; /* the first such sample that it met */
	u64 malformed_sequence;
};

struct pool {
	struct view *view;
	const struct session *session;

	pthread_mutex_t sequencer_lock;
	struct sequencer *sequencer;
	u64 batches_filled;

	pthread_mutex_t lock; /* for the rest */
	pthread_cond_t batch_freed;
	size_t batch_count;
	struct batch *batches;
	VECTOR(struct batch *) idle;
	struct batch **finished; /* by number, modulo batch_count */
	u64 batches_emitted;
	bool emitting, closing;
	struct error *failure;
};

/* With the lock held. */
static void close_pool(struct pool *pool, struct error *error)
{
	pool->failure = error_first(pool->failure, error);
	pool->closing = true;
	pthread_cond_broadcast(&pool->batch_freed);
}

static struct batch *take_idle_batch(struct pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	while (!pool->idle.count && !pool->closing)
		pthread_cond_wait(&pool->batch_freed, &pool->lock);

	struct batch *batch = pool->closing ? NULL : pool->idle.items[--pool->idle.count];

	pthread_mutex_unlock(&pool->lock);
	return batch;
}

/* Returns whether there is input left after it. */
static bool fill(struct pool *pool, struct batch *batch)
{
	pthread_mutex_lock(&pool->sequencer_lock);
	sequencer_fill(pool->sequencer, batch);
	batch->number = pool->batches_filled++;

	bool more = !pool->sequencer->ended;

	pthread_mutex_unlock(&pool->sequencer_lock);
	return more;
}

static struct error *process_item(struct worker *worker, const struct item *item,
				  struct buffer *out)
{
	const struct filter *filter = worker->pool->session->filter;
	const struct view *view = worker->pool->view;
	struct sample sample;

	if (item->record.type != RECORD_SAMPLE)
		return view->record ? view->record(worker->state, item, out) : NULL;
	if (!item_sample(item, &sample))
		return record_malformed(&item->record);
	if (!view->sample || (filter && !filter_accepts(filter, worker->resolver, item, &sample)))
		return NULL;
	return view->sample(worker->state, item, &sample, out);
}

static struct error *process_batch(struct worker *worker, struct batch *batch)
{
	const struct view *view = worker->pool->view;
	bool names = view->sample && !view->needs_no_names;

	for (size_t i = 0; i < batch->items.count; i++) {
		const struct item *item = &batch->items.items[i];
		size_t size_before = batch->output.size;

		if (names && i % RESOLVER_WARM_ITEMS == 0)
			resolver_warm(worker->resolver, item,
				      MIN(batch->items.count - i, RESOLVER_WARM_ITEMS),
				      view->renders);

		struct error *error = process_item(worker, item, &batch->output);

		if (likely(!error))
			continue;
		if (error->code != ERROR_CORRUPT)
			return error;
		batch->output.size = size_before;
		if (!worker->malformed)
			worker->malformed_sequence = item->sequence;
		worker->malformed = error_first(worker->malformed, error);
	}
	TRY(resolver_check(worker->resolver));
	return buffer_check(&batch->output);
}

/* With the lock held, which it drops meanwhile. A batch's own failure counts in its turn. */
static void emit_in_order(struct pool *pool)
{
	struct batch *batch;

	pool->emitting = true;
	while (!pool->failure &&
	       (batch = TAKE(pool->finished[pool->batches_emitted % pool->batch_count]))) {
		struct error *error = NULL;

		pthread_mutex_unlock(&pool->lock);
		if (pool->view->emit && batch->output.size && !batch->output.failed)
			error = pool->view->emit(pool->view, buffer_bytes(&batch->output));
		error = error_first(error, TAKE(batch->failure));
		pthread_mutex_lock(&pool->lock);
		if (error)
			close_pool(pool, error);
		pool->batches_emitted++;
		pool->idle.items[pool->idle.count++] = batch;
		pthread_cond_signal(&pool->batch_freed);
	}
	pool->emitting = false;
}

static struct error *work(void *workers, size_t index, UNUSED size_t thread)
{
	struct worker *worker = (struct worker *)workers + index;
	struct pool *pool = worker->pool;
	struct batch *batch;

	while ((batch = take_idle_batch(pool))) {
		bool more = fill(pool, batch);

		batch->failure = process_batch(worker, batch);
		pthread_mutex_lock(&pool->lock);
		if (!more || batch->failure)
			close_pool(pool, NULL);
		pool->finished[batch->number % pool->batch_count] = batch;
		if (!pool->emitting)
			emit_in_order(pool);
		pthread_mutex_unlock(&pool->lock);
	}
	return NULL;
}

static struct error *worker_init(struct worker *worker, struct pool *pool)
{
	struct view *view = pool->view;

	worker->pool = pool;
	TRY(resolver_create(pool->session->catalog, &worker->resolver));
	TRY_ALLOC(worker->state = calloc(1, MAX(view->worker_size, 1)));
	return view->worker_init ? view->worker_init(view, worker->state, worker->resolver) : NULL;
}

static void worker_deinit(struct worker *worker, const struct view *view)
{
	if (worker->state && view->worker_deinit)
		view->worker_deinit(worker->state);
	free(worker->state);
	resolver_destroy(worker->resolver);
	error_destroy(worker->malformed);
}

static struct error *merge(struct pool *pool, struct worker *workers, unsigned int jobs)
{
	struct session *session = pool->sequencer->session;
	struct worker *first_malformed = workers;

	for (struct worker *worker = workers; worker < workers + jobs; worker++) {
		if (pool->view->worker_merge)
			TRY(pool->view->worker_merge(pool->view, worker->state));
		TRY(tally_merge(&session->tally, resolver_tally(worker->resolver)));
		if (worker->malformed &&
		    (!first_malformed->malformed ||
		     worker->malformed_sequence < first_malformed->malformed_sequence))
			first_malformed = worker;
	}
	return error_wrap(TAKE(first_malformed->malformed), "%s", session->recording->path);
}

static struct error *run_pool(struct pool *pool, struct worker *workers, unsigned int jobs)
{
	TRY_ALLOC(pool->batches = calloc(pool->batch_count, sizeof(*pool->batches)));
	TRY_ALLOC(pool->finished = calloc(pool->batch_count, sizeof(*pool->finished)));
	for (size_t i = 0; i < pool->batch_count; i++)
		TRY_ALLOC(vector_push(&pool->idle, &pool->batches[i]));
	for (unsigned int i = 0; i < jobs; i++)
		TRY(worker_init(&workers[i], pool));

	TRY(parallel_for(jobs, jobs, work, workers));
	if (pool->failure && pool->failure->code != ERROR_STOP)
		return TAKE(pool->failure);
	return merge(pool, workers, jobs);
}

struct error *workers_run(struct sequencer *sequencer, struct view *view, unsigned int jobs)
{
	AUTO_FREE struct worker *workers = calloc(jobs, sizeof(*workers));
	struct pool pool = {
		.view = view,
		.session = sequencer->session,
		.sequencer = sequencer,
		/* A turn at the sequencer is shorter than falling asleep and waking up. */
		.sequencer_lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
		.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
		.batch_freed = PTHREAD_COND_INITIALIZER,
		.batch_count = (size_t)jobs * BATCHES_PER_WORKER,
	};

	TRY_ALLOC(workers);

	struct error *error = run_pool(&pool, workers, jobs);

	for (unsigned int i = 0; i < jobs; i++)
		worker_deinit(&workers[i], view);
	for (size_t i = 0; pool.batches && i < pool.batch_count; i++)
		batch_deinit(&pool.batches[i]);
	free(pool.batches);
	free(pool.finished);
	vector_deinit(&pool.idle);
	return error;
}
