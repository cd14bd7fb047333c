/*
 * With a link named `perf` on the PATH, perfsym stands in for perf. What it does not do, it then
 * hands over to the real one, so that `perf sched` goes on working.
 */
#pragma once

#include "cli/cli.h"

/*
 * Replaces the process by the next perf on the PATH, with the same arguments. It returns if perfsym
 * was not run as `perf`, if there is no other perf, or if some input can no longer be read.
 */
void handover_to_perf(struct cli *cli);
