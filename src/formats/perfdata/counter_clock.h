/* From the processor's counter (the TSC, or Arm's generic timer) to the time of the records. */
#pragma once

#include "formats/perfdata/recording.h"

struct counter_clock {
	bool known;
	u64 shift, multiplier, zero;
	u64 wrap_base, wrap_mask; /* for a counter of fewer than 64 bits; else the mask is 0 */
};

/* From a RECORD_TIME_CONV. */
struct counter_clock counter_clock_parse(const struct record *record);

/* From the one before the first sample. Not known without one, or without a second pass. */
struct counter_clock counter_clock_of(struct recording *recording);

/* A length of time, in nanoseconds. */
static inline u64 counter_clock_span(const struct counter_clock *clock, u64 ticks)
{
	unsigned int shift = clock->shift % 64;

	return (ticks >> shift) * clock->multiplier +
	       ((ticks & (BIT(shift) - 1)) * clock->multiplier >> shift);
}

static inline u64 counter_clock_time(const struct counter_clock *clock, u64 ticks)
{
	if (clock->wrap_mask)
		ticks = clock->wrap_base + ((ticks - clock->wrap_base) & clock->wrap_mask);
	return clock->zero + counter_clock_span(clock, ticks);
}
