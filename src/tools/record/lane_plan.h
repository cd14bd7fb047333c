/* Which CPUs each lane is for, and where its thread runs. */
#pragma once

#include "events/host/host.h"

struct lane_cpus {
	number_set drained, affinity;
};

typedef VECTOR(struct lane_cpus) lane_plan;

/*
 * `text` is cpu, core, package or numa, or else lists of CPUs as in DRAINED/AFFINITY:DRAINED/... No
 * lane is empty. Those of `cpus` that the lists leave out stay with the main thread.
 */
MUST_CHECK struct error *lane_plan_make(const char *text, struct host *host, const number_set *cpus,
					lane_plan *plan);
void lane_plan_deinit(lane_plan *plan);
