/* From the times in a jitdump to the times of a recording's samples. */
#pragma once

#include "formats/jitdump/jitdump.h"
#include "formats/perfdata/counter_clock.h"

struct dump_clock {
	/* If not, code must count as loaded from the start, until other code takes its place. */
	bool is_exact;
	struct counter_clock counter; /* known only for a dump that counts cycles */
	u64 shift;
};

/* `mapped` is when the process mapped the dump, or 0 if that was before the recording. */
struct dump_clock dump_clock_for(struct recording *recording, const struct jitdump *dump,
				 u64 mapped);

u64 dump_clock_time(const struct dump_clock *clock, u64 timestamp);
