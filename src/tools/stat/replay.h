/* Fills the table from a recording of counts, as `perf stat report` does. */
#pragma once

#include "tools/stat/table.h"

struct replay_options {
	const struct aggregation *aggregation; /* NULL for that of the recording */
	bool no_scaling;

	/* Is called for each round. The table is valid during the call. */
	struct error *(*show)(void *context, const struct stat_table *table);
	void *context;
};

MUST_CHECK struct error *stat_replay(struct recording *recording,
				     const struct replay_options *options);
