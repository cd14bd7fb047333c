/* Keeps each reading of the gauges in a recording, as `perf stat record` does. */
#pragma once

#include "formats/perfdata/writer.h"
#include "tools/stat/gauges.h"
#include "tools/stat/stat.h"

/* All zeros is safe to deinit. */
struct count_keeper {
	struct writer *writer;
	struct table ids;     /* in the recording, by the address of each event */
	struct table threads; /* their places in the recording's list, by their IDs */
};

/* Call once the events are open. Those that the kernel refused are left out. */
MUST_CHECK struct error *count_keeper_init(struct count_keeper *keeper, const struct gauges *gauges,
					   const struct stat_options *options);
void count_keeper_deinit(struct count_keeper *keeper);

/* After gauges_read(). The recording is readable from then on. */
MUST_CHECK struct error *count_keeper_add(struct count_keeper *keeper, const struct gauges *gauges,
					  u64 time, bool is_final);

static inline MUST_CHECK struct error *count_keeper_finish(struct count_keeper *keeper)
{
	return writer_finish(keeper->writer);
}
