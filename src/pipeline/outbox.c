#include "pipeline/outbox.h"

/*
 * Workers run ahead by this many batches, and further until the outcomes that wait take this much
 * memory.
 */
#define BATCHES_PER_WORKER 4
#define WAITING_BYTES (4 * MIB)
#define WAITING_BYTES_WHILE_LOADING (12 * MIB)

void outbox_init(struct outbox *outbox, struct view *view, const struct catalog *catalog,
		 unsigned int workers)
{
	*outbox = (struct outbox){
		.view = view,
		.catalog = catalog,
		.usual_lead = (size_t)workers * BATCHES_PER_WORKER,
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

struct error *outbox_emit_if_due(struct outbox *outbox, struct outcome *outcome)
{
	return outcome->number == outbox->emitted ? emit(outbox, &outcome->text) : NULL;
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

static struct buffer take_spare_text(struct worker *worker)
{
	struct buffer text = worker->spare_texts[0];

	worker->spare_texts[0] = worker->spare_texts[1];
	worker->spare_texts[1] = (struct buffer){};
	return text;
}

static void retire(struct outbox *outbox, struct outcome *outcome, struct error *error)
{
	struct buffer *spares = outcome->author->spare_texts;
	struct buffer text = { outcome->text.data, .capacity = outcome->text.capacity };

	outcome->text = spares[1];
	spares[1] = spares[0];
	spares[0] = text;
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

		struct error *error = emit(outbox, &outcome->text);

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
		outbox->waiting_bytes < (is_loading ? WAITING_BYTES_WHILE_LOADING : WAITING_BYTES));
}

static bool may_complete_oldest(const struct outbox *outbox)
{
	const struct outcome *oldest = TAILQ_FIRST(&outbox->incomplete);

	return oldest &&
	       (outbox->view->any_order || outbox->failure || outbox_is_due_soon(outbox, oldest));
}

static struct outcome *begin_outcome(struct outbox *outbox, struct worker *worker)
{
	struct outcome *outcome = malloc(sizeof(*outcome));

	if (!outcome) {
		close_with(outbox, error_no_memory());
		return NULL;
	}
	*outcome = (struct outcome){ .text = take_spare_text(worker), .author = worker };
	outbox->outcome_count++;
	return outcome;
}

static struct outcome *take_oldest(struct outbox *outbox)
{
	struct outcome *outcome = TAILQ_FIRST(&outbox->incomplete);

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
		bool may_complete = may_complete_oldest(outbox);

		if (may_begin_batch(outbox) &&
		    (!may_complete || catalog_is_loading(outbox->catalog)))
			outcome = begin_outcome(outbox, worker);
		else if (may_complete)
			outcome = take_oldest(outbox);
		else
			pthread_cond_wait(&outbox->changed, &outbox->lock);
	}
	pthread_mutex_unlock(&outbox->lock);
	return outcome;
}
