/*
 * Keeps the outcomes that are not out yet, emits their text in the order of their batches, and so
 * decides what a worker does next. Any thread may call.
 *
 * While one worker is held up, say by loading symbols, the others run ahead as far as a bound on
 * memory lets them. Their outcomes stay incomplete, which is smaller, and all workers complete
 * them afterwards.
 */
#pragma once

#include <pthread.h>

#include "pipeline/worker.h"

/* Must not move once initialized. */
struct outbox {
	struct view *view;
	const struct catalog *catalog;
	size_t usual_lead, bytes_while_loading;
	_Atomic u64 emitted; /* whoever has the next outcome may emit, and need not lock */

	pthread_mutex_t lock; /* for the rest */
	pthread_cond_t changed;
	size_t outcome_count, waiting_bytes;
	TAILQ_HEAD(outcomes, outcome) incomplete; /* by number */
	struct table finished;			  /* outcomes, by number */
	bool emitting, closing;
	struct error *failure;
};

void outbox_init(struct outbox *outbox, struct view *view, const struct catalog *catalog,
		 unsigned int workers);
void outbox_deinit(struct outbox *outbox);

/*
 * Waits for the worker's next job: an incomplete outcome to complete, or an empty one for a new
 * batch. NULL once there will be no more.
 */
struct outcome *outbox_take(struct outbox *outbox, struct worker *worker);

/* Takes it back. `is_last` says that no batch follows. Its failure counts in its turn. */
void outbox_hand_in(struct outbox *outbox, struct outcome *outcome, bool is_last);

/* Text takes several times the room of its draft, so it should not be made before this holds. */
bool outbox_is_due_soon(const struct outbox *outbox, const struct outcome *outcome);

/* For an outcome in the making: emits its text so far, if all before it are out. */
MUST_CHECK struct error *outbox_emit_if_due(struct outbox *outbox, const struct outcome *outcome,
					    struct buffer *text);
