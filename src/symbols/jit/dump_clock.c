#include "symbols/jit/dump_clock.h"

/* The recorded machine's number for CLOCK_MONOTONIC. */
#define MONOTONIC_CLOCK_ID 1

struct dump_clock dump_clock_for(struct recording *recording, const struct jitdump *dump,
				 u64 mapped)
{
	const struct event *event = recording->events.list.items[0];
	bool has_chosen_clock = event->attr.flags & ATTR_USE_CLOCKID;
	struct dump_clock clock = {};

	if (dump->counts_cycles && !has_chosen_clock)
		clock.counter = counter_clock_of(recording);
	if (dump->counts_cycles)
		clock.is_exact = clock.counter.known;
	else
		clock.is_exact = has_chosen_clock && event->attr.clockid == MONOTONIC_CLOCK_ID;
	clock.is_exact &= event_has(event, SAMPLE_TIME);
	/* A runtime maps its dump as it begins it. The default clock is nearly monotonic. */
	if (!clock.is_exact && mapped)
		clock.shift = mapped - dump->opened;
	return clock;
}

u64 dump_clock_time(const struct dump_clock *clock, u64 timestamp)
{
	if (clock->counter.known)
		return counter_clock_time(&clock->counter, timestamp);
	return timestamp + clock->shift;
}
