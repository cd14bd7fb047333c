/*
 * A private event that wakes us at every new mapping, so that its file can be opened while it is
 * still there. The user's events wake us only when their rings are half full. Its own rings are
 * never read. It is an extra: where it cannot be had, a timer takes its place, and a warning says
 * why.
 */
#pragma once

#include "base/log.h"
#include "events/ring.h"
#include "events/target.h"

/* All zeros is one that was not asked for, and never rings. */
struct doorbell {
	struct selected_event event;
	struct rings rings;
	struct error *dropped; /* why, if it was */
	u64 rests_until;       /* on the monotonic clock */
};

/*
 * Call before the selection is opened. The kernel writes to the newest event first, so a mapping is
 * then in the selection's ring by the time that this rings.
 */
void doorbell_open(struct doorbell *doorbell, const struct selection *selection,
		   const struct target *target);
void doorbell_close(struct doorbell *doorbell);

/* Gives up its descriptors and its locked memory, because of `cause`, which it consumes. */
void doorbell_drop(struct doorbell *doorbell, struct error *cause);

/* Says so if it was dropped. Call once it is certain that the measurement goes ahead. */
void doorbell_warn(const struct doorbell *doorbell, const struct log *log);

static inline bool doorbell_is_open(const struct doorbell *doorbell)
{
	return doorbell->rings.list.count;
}

/* Whether anything may have been mapped since it was opened. */
bool doorbell_may_have_rung(const struct doorbell *doorbell);

/* Fills in what to poll, if anything, and gives the count. May bring the deadline forward. */
size_t doorbell_prepare_wait(const struct doorbell *doorbell, u64 now, struct pollfd *polled,
			     u64 *deadline);

/* Takes note of the results of that poll. */
void doorbell_answer(struct doorbell *doorbell, const struct pollfd *polled, size_t count);
