#include "pipeline/outbox.h"

/*
 * Workers run ahead by this many batches, and further until the outcomes that wait take this much
 * memory.
 */
#define BATCHES_PER_WORKER 4
#define WAITING_BYTES (4 * MIB)
/* While symbols load: a third of the recording's size, within these bounds. */
#define LEAST_BYTES_WHILE_LOADING (10 * MIB)
#define MOST_BYTES_WHILE_LOADING (28 * MIB)

void outbox_init(struct outbox *outbox, struct view *view, const struct catalog *catalog,
		 unsigned int workers)
{
	const struct recording *recording = catalog->recording;
	u64 size = recording->seekable ? recording->parts.items->end : 0;

	*outbox = (struct outbox){
		.view = view,
		.catalog = catalog,
		.usual_lead = (size_t)workers * BATCHES_PER_WORKER,
		.bytes_while_loading =
			MIN(MAX(size / 3, LEAST_BYTES_WHILE_LOADING), MOST_BYTES_WHILE_LOADING),
		.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
		.changed = PTHREAD_COND_INITIALIZER,
		.incomplete = TAILQ_HEAD_INITIALIZER(outbox->incomplete),
	};
}

/* None is incomplete, since a worker that hands one in does not stop before it is taken. */
void outbox_deinit(struct outbox *outbox)
{
	table_for_each(slot, &outbox->finished)
		outcome_destroy(slot->pointer);
	table_deinit(&outbox->finished);
	error_destroy(outbox->failure);
}

static struct error *emit(struct outbox *outbox, struct buffer *text)
{
	struct bytes bytes = buffer_bytes(text);

	text->size = 0;
	if (!outbox->view->emit || !bytes.size || text->failed)
		return NULL;
	return outbox->view->emit(outbox->view, bytes);
}

struct error *outbox_emit_if_due(struct outbox *outbox, const struct outcome *outcome,
				 struct buffer *text)
{
	return outcome->number == outbox->emitted ? emit(outbox, text) : NULL;
}

bool outbox_is_due_soon(const struct outbox *outbox, const struct outcome *outcome)
{
	return outcome->number - outbox->emitted < outbox->usual_lead / 2;
}

/* With the lock held, as for all down to outbox_hand_in(). */
static void close_with(struct outbox *outbox, struct error *error)
{
	outbox->failure = error_first(outbox->failure, error);
	outbox->closing = true;
	pthread_cond_broadcast(&outbox->changed);
}

static struct buffer take_spare(struct spare_buffers *spares)
{
	struct buffer buffer = spares->list[0];

	spares->list[0] = spares->list[1];
	spares->list[1] = (struct buffer){};
	return buffer;
}

/* Leaves the oldest spare in the buffer's place. */
static void give_spare(struct spare_buffers *spares, struct buffer *buffer)
{
	struct buffer emptied = { buffer->data, .capacity = buffer->capacity };

	*buffer = spares->list[1];
	spares->list[1] = spares->list[0];
	spares->list[0] = emptied;
}

static void retire(struct outbox *outbox, struct outcome *outcome, struct error *error)
{
	give_spare(&outcome->author->spare_texts, &outcome->text);
	if (outcome->expander)
		give_spare(&outcome->expander->spare_expansions, &outcome->expansion);
	outbox->outcome_count--;
	outbox->waiting_bytes -= outcome->waiting_bytes;
	error = error_first(error, TAKE(outcome->failure));
	outcome_destroy(outcome);
	if (error)
		close_with(outbox, error);
	pthread_cond_signal(&outbox->changed);
}

/* It drops the lock meanwhile. */
static void emit_in_order(struct outbox *outbox)
{
	struct outcome *outcome;

	outbox->emitting = true;
	while (!outbox->failure && (outcome = table_get(&outbox->finished, outbox->emitted))) {
		table_remove(&outbox->finished, outcome->number);
		pthread_mutex_unlock(&outbox->lock);

		struct error *error =
			emit(outbox, outcome->expander ? &outcome->expansion : &outcome->text);

		pthread_mutex_lock(&outbox->lock);
		retire(outbox, outcome, error);
		outbox->emitted += !outbox->failure;
	}
	outbox->emitting = false;
}

static void await_turn(struct outbox *outbox, struct outcome *outcome)
{
	struct table_slot *slot = table_insert(&outbox->finished, outcome->number);

	if (!slot) {
		retire(outbox, outcome, error_no_memory());
		return;
	}
	slot->pointer = outcome;
	if (!outbox->emitting)
		emit_in_order(outbox);
}

static void await_completion(struct outbox *outbox, struct outcome *outcome)
{
	struct outcome *before = TAILQ_LAST(&outbox->incomplete, outcomes);

	while (before && before->number > outcome->number)
		before = TAILQ_PREV(before, outcomes, link);
	if (before)
		TAILQ_INSERT_AFTER(&outbox->incomplete, before, outcome, link);
	else
		TAILQ_INSERT_HEAD(&outbox->incomplete, outcome, link);
}

static bool may_begin_batch(const struct outbox *outbox)
{
	bool is_loading = catalog_is_loading(outbox->catalog);

	return !outbox->closing &&
	       (outbox->outcome_count < outbox->usual_lead ||
		outbox->waiting_bytes < (is_loading ? outbox->bytes_while_loading : WAITING_BYTES));
}

static bool is_urgent(const struct outbox *outbox, const struct outcome *outcome)
{
	return outbox->view->any_order || outbox->failure || outbox_is_due_soon(outbox, outcome);
}

static struct outcome *begin_outcome(struct outbox *outbox, struct worker *worker)
{
	struct outcome *outcome = malloc(sizeof(*outcome));

	if (!outcome) {
		close_with(outbox, error_no_memory());
		return NULL;
	}
	*outcome = (struct outcome){ .text = take_spare(&worker->spare_texts), .author = worker };
	outbox->outcome_count++;
	return outcome;
}

static struct outcome *take_incomplete(struct outbox *outbox, struct outcome *outcome)
{
	TAILQ_REMOVE(&outbox->incomplete, outcome, link);
	/* Others may be waiting, and can take the next or stop. */
	pthread_cond_broadcast(&outbox->changed);
	return outcome;
}

void outbox_hand_in(struct outbox *outbox, struct outcome *outcome, bool is_last)
{
	pthread_mutex_lock(&outbox->lock);
	if (is_last || outcome->failure)
		close_with(outbox, NULL);
	outbox->waiting_bytes += outcome_size(outcome) - outcome->waiting_bytes;
	outcome->waiting_bytes = outcome_size(outcome);
	if (!outcome_is_complete(outcome))
		await_completion(outbox, outcome);
	else if (outbox->view->any_order)
		retire(outbox, outcome, NULL);
	else
		await_turn(outbox, outcome);
	pthread_mutex_unlock(&outbox->lock);
}

struct outcome *outbox_take(struct outbox *outbox, struct worker *worker)
{
	struct outcome *outcome = NULL;

	pthread_mutex_lock(&outbox->lock);
	while (!outcome && (!outbox->closing || !TAILQ_EMPTY(&outbox->incomplete))) {
		struct outcome *oldest = TAILQ_FIRST(&outbox->incomplete);
		bool has_urgent = oldest && is_urgent(outbox, oldest);

		if (may_begin_batch(outbox) && (!has_urgent || catalog_is_loading(outbox->catalog)))
			outcome = begin_outcome(outbox, worker);
		else if (has_urgent)
			outcome = take_incomplete(outbox, oldest);
		else
			pthread_cond_wait(&outbox->changed, &outbox->lock);
	}
	if (!worker->expansion.capacity)
		worker->expansion = take_spare(&worker->spare_expansions);
	pthread_mutex_unlock(&outbox->lock);
	return outcome;
}
