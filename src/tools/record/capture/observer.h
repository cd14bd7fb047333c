/* Turns records into activity. It runs on the main thread and sees every sample, so it is quick. */
#pragma once

#include "tools/record/capture/activity.h"
#include "tools/record/sample_clock.h"

#define RECENT_HITS 1024
#define RECENT_BLOCKS 4096

/* Its owner sets `arch`, and zeroes the rest. */
struct observer {
	enum arch arch;
	u32 part;
	u64 kernel_start, kernel_length; /* of its text; zero if it is not recorded */

	struct activity *activity;
	u64 recent_hits[RECENT_HITS];
	u64 recent_blocks[RECENT_BLOCKS]; /* digests of the pieces of stacks that were passed on */
	u64 changes;			  /* so far; each makes those void */
	struct sample_clock clock;
	bool had_work;
};

MUST_CHECK struct error *observer_note_mapping(struct observer *observer, enum cpu_mode mode,
					       const struct mmap_record *mapping,
					       const struct record_origin *origin);
MUST_CHECK struct error *observer_note_record(struct observer *observer,
					      const struct record *record);

/* Whether what was noted may bring amendments, as opposed to hits in user space. */
static inline bool observer_has_news(const struct observer *observer)
{
	const struct activity *activity = observer->activity;

	return activity && (activity->changes.count || activity->first_kernel_hit.attr);
}

/* What was noted since the last call, to destroy; NULL if the watcher has nothing to do. */
struct activity *observer_take(struct observer *observer);

void observer_deinit(struct observer *observer);
