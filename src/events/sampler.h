/*
 * A selection that is open and has its rings. The sampler turns it into a stream of records that
 * stands alone, and writes that to whatever destination it is given:
 *
 *	sampler_open, sampler_start, (sampler_wait, sampler_drain)..., sampler_stop, sampler_close
 *
 * It never commits the destination, so that its caller can add records of its own to a pass.
 */
#pragma once

#include "base/log.h"
#include "events/describe/describe.h"
#include "events/ring.h"
#include "events/target.h"

/* How many descriptors of its own the caller may add to a wait. */
#define SAMPLER_OTHER_FDS 4

struct sampler_options {
	const struct log *log;
	/* Without a size, one is chosen that may be locked. The AUX areas are for `traced`. */
	struct ring_options rings;
	const struct selected_event *traced;
	bool wakes_at_mappings;
	bool describes_again; /* sampler_describe() will be called */
	struct description_options description;
};

struct sampler_totals {
	u64 samples, lost, wakeups;
	u64 outsiders; /* samples in the user space of tasks that our PID namespace does not have */
	/* Of the samples since the last description; 0 without any. */
	u64 first_time, last_time;
};

struct sampler;

/* Opens a configured selection, with sampling still off. The selection and target are borrowed. */
MUST_CHECK struct error *sampler_open(struct selection *selection, struct target *target,
				      const struct sampler_options *options,
				      struct sampler **sampler);
void sampler_close(struct sampler *sampler);

/* The selection as a recording describes it, in the same order: what records_next() takes. */
const struct events *sampler_events(const struct sampler *sampler);

const struct rings *sampler_rings(const struct sampler *sampler);
struct sampler_totals sampler_totals(const struct sampler *sampler);

/*
 * Describes the kernel and the tasks that are running and, unless `paused`, starts to sample. A
 * command must still be held back.
 */
MUST_CHECK struct error *sampler_start(struct sampler *sampler, bool paused,
				       struct destination *destination);

/* Describes them again, so that what follows makes sense without what came before. */
MUST_CHECK struct error *sampler_describe(struct sampler *sampler, struct destination *destination);

/*
 * Until a ring needs draining, one of `others` is ready, or the monotonic clock is at `deadline`.
 */
MUST_CHECK struct error *sampler_wait(struct sampler *sampler, struct pollfd *others, size_t count,
				      u64 deadline);

/*
 * Whether the target is running tasks, and the last wait found all ended. Lent rings do not count.
 */
bool sampler_tasks_have_ended(const struct sampler *sampler);

/* One pass over all rings. Sets *wrote if they held anything. */
MUST_CHECK struct error *sampler_drain(struct sampler *sampler, struct destination *destination,
				       bool *wrote);

/* Writes what the rings that overwrite have gathered since the last call. No drain does that. */
MUST_CHECK struct error *sampler_snapshot(struct sampler *sampler, struct destination *destination);

/*
 * Leaves one of sampler_rings() to another thread, until its `is_lent` is cleared. That thread
 * drains it with totals of its own, which are added in the end. Not with `describes_again`.
 */
struct ring *sampler_lend(struct sampler *sampler, size_t index);
MUST_CHECK struct error *sampler_drain_lent(struct sampler *sampler, struct ring *ring,
					    struct destination *destination,
					    struct sampler_totals *totals);
void sampler_add_totals(struct sampler *sampler, const struct sampler_totals *more);

/* Stops sampling, empties all rings a last time, and adds the counts of what was lost. */
MUST_CHECK struct error *sampler_stop(struct sampler *sampler, struct destination *destination);
