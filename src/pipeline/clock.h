/*
 * Weighing by time. A recording counts events, but a user asks where the time went. With a clock,
 * the samples of one event stand for the time that a thread ran and those of another for the time
 * that it waited, all in nanoseconds, and the other events are left out. This module finds those
 * events; timekeeper.h works out the times.
 */
#pragma once

#include "formats/perfdata/recording.h"

#define OFF_CPU_EVENT_NAME "offcpu-time"

enum clock_kind {
	CLOCK_UNSET,
	CLOCK_NONE, /* each event counts for itself, by its period */
	CLOCK_ON_CPU,
	CLOCK_OFF_CPU,
	CLOCK_WALL,
	CLOCK_KIND_COUNT,
};

enum thread_state {
	THREAD_UNTIMED, /* there is no clock */
	THREAD_RUNNING,
	THREAD_RUNNABLE, /* it waits for a CPU */
	THREAD_BLOCKED,
	THREAD_BLOCKED_ALIKE, /* its stack is that of a like wait, as none was taken of this one */
	THREAD_STATE_COUNT,
};

/* Which events tell the time. Each may be NULL. */
struct time_sources {
	const struct event *running;  /* with its like on other kinds of core */
	const struct event *switches; /* sampled as a thread leaves its CPU, or while it is away */
	const struct event *waits;    /* its period is the length of a wait that has just ended */
	bool has_switch_records;
};

struct clock {
	enum clock_kind kind; /* never CLOCK_UNSET */
	bool is_default;      /* nobody asked for it, so only the views that add up use it */
	struct time_sources sources;
};

/* "none", "cpu", "off-cpu" or "wall". */
const char *clock_name(enum clock_kind kind);

/*
 * Fails if the recording cannot tell that time. Unset is the wall clock, if it was made for that.
 */
MUST_CHECK struct error *clock_choose(const struct recording *recording, enum clock_kind wanted,
				      struct clock *clock);

bool time_sources_tell_running(const struct time_sources *sources, const struct event *event);

/* What to call the time that has no stack of its own, or a wait for a CPU. Else NULL. */
const char *thread_state_frame(enum thread_state state, bool has_sample);

static inline bool thread_state_is_blocked(enum thread_state state)
{
	return state == THREAD_BLOCKED || state == THREAD_BLOCKED_ALIKE;
}

static inline bool clock_counts(const struct clock *clock, enum thread_state state)
{
	return clock->kind == CLOCK_WALL ||
	       (clock->kind == CLOCK_ON_CPU) == (state == THREAD_RUNNING);
}

static inline bool event_counts_cpu_time(const struct event *event)
{
	return attr_counts_cpu_time(&event->attr);
}

/* Also true for the form that older versions of perf write, which has no raw data. */
static inline bool event_counts_waiting_time(const struct event *event)
{
	return starts_with(event->name, OFF_CPU_EVENT_NAME);
}
