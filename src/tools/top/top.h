/*
 * A profile of the running system, which follows what happens now and forgets what is past.
 *
 *	recorder -> live session -> collector -> snapshot --+-> top_refresh()
 *	                                          history --'
 *
 * The recorder runs on a thread of its own, with all its stages, and gives its records to a session
 * in place of a file. The caller's thread takes snapshots, after each of which the counts decay.
 *
 * A session only ever learns more: threads, objects, addresses. It also reads a runtime's map of
 * generated code just once. So it is replaced after a minute, or sooner if such a map has news. The
 * recorder then describes the running tasks anew, and what the old session had counted goes on
 * decaying in the history (history.h). This keeps memory level however long it runs.
 */
#pragma once

#include "profile/collect.h"
#include "tools/record/recorder.h"

struct top_options {
	struct record_options *record; /* which gets its consumer */
	struct session_options session;
	/* Chooses what is counted, on another thread, once the events are known. */
	struct error *(*choose_detail)(void *context, const struct recording *recording,
				       struct profile_options *detail);
	void *context;
};

/* What happened since the last refresh. */
struct top_interval {
	u64 nanoseconds, samples, in_kernel, exact;
	u64 lost, lost_in_all;
};

struct top;

/* Returns once sampling has begun. The options are borrowed. */
MUST_CHECK struct error *top_start(const struct top_options *options, struct top **top);

/* Whether the recorder has stopped by itself: for a signal, a failure or the end of its tasks. */
bool top_has_ended(const struct top *top);

/*
 * Fills an empty profile, and then multiplies all counts by `decay`. The profile's objects and
 * *session are good until the next refresh.
 */
MUST_CHECK struct error *top_refresh(struct top *top, double decay, struct profile *profile,
				     const struct session **session, struct top_interval *interval);

/* Stops the recorder, gives its outcome, and frees everything. `top` may be NULL. */
MUST_CHECK struct error *top_stop(struct top *top);
