/* The events that are synthesized from a trace. */
#pragma once

#include "hwtrace/trace.h"

/* By enum trace_event; NULL for those that are not wanted. */
struct trace_events {
	const struct event *of[TRACE_EVENT_COUNT];
};

/* Adds them to the recording. */
MUST_CHECK struct error *trace_events_add(const struct trace *trace, enum itrace_purpose purpose,
					  struct trace_events *events);
