/*
 * CPUs that come and go while we measure. The kernel takes a CPU's own events away for good when it
 * goes offline, and a CPU that comes online later has none. Neither shows in a ring or in a count.
 */
#pragma once

#include "base/log.h"
#include "events/host/host.h"

/* All zeros is ready. */
struct hotplug_watch {
	number_set reported;
};

/*
 * Warns once of each CPU that is no longer as it was. `bound` are those whose own events we hold.
 * With `wants_all`, whatever runs on a new CPU is missed.
 */
void hotplug_check(struct hotplug_watch *watch, const struct host *host, const number_set *bound,
		   bool wants_all, const struct log *log);

static inline void hotplug_watch_deinit(struct hotplug_watch *watch)
{
	vector_deinit(&watch->reported);
}

/* Whether one that was online at the start no longer is. */
bool hotplug_has_left(const struct host *host, u32 cpu);
