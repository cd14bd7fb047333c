/*
 * A destination that runs a view over the records as they come, in a session on a thread of its
 * own. The view sees them in order of time, so a record reaches it two rounds after it was written.
 *
 * The end of a part waits until the view has seen all of it, and the next part gets a new session.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "events/destination.h"
#include "events/host/host.h"
#include "pipeline/session.h"

/* Its owner fills in the first five members, and zeroes the rest. All zeros is safe to deinit. */
struct live_session {
	const struct host *host;
	const struct events *events;
	struct session_options options;
	/* One of these two. `run` is in place of session_run(), and may take the session over. */
	struct view *view;
	struct error *(*run)(struct live_session *live, struct session **session);

	struct destination destination;
	struct feed *feed; /* NULL between parts */
	pthread_t thread;
	_Atomic(struct error *) failure;
	struct composer gathered;
	u64 next_delivery; /* on the monotonic clock */
	bool round_is_open;
};

void live_session_init(struct live_session *live);
void live_session_deinit(struct live_session *live);

/* Whether a record that the view sees is one that this added to what was written. */
bool live_session_added(const struct record *record);
