/*
 * Samples whose user call chain the kernel will supply in a later record, when the thread returns
 * to user space. Such a chain ends with a marker and a cookie. One thread at a time.
 */
#pragma once

#include "formats/perfdata/sample.h"

struct held_sample {
	struct record record; /* in a chunk of its own, so that it pins no input */
	u64 cookie;
	u64 arrival;
};

typedef VECTOR(struct held_sample) held_samples;

/* All zeros is empty. */
struct deferred {
	struct table by_tid;
	u64 arrivals;
};

/* Keeps a copy of the sample if it waits for a chain. */
MUST_CHECK struct error *deferred_offer(struct deferred *deferred, const struct record *record,
					bool *held);

/* These hand samples over in order of arrival. */
held_samples deferred_take_thread(struct deferred *deferred, s32 tid);
MUST_CHECK struct error *deferred_take_all(struct deferred *deferred, held_samples *samples);

void held_samples_deinit(held_samples *samples);
void deferred_deinit(struct deferred *deferred);
