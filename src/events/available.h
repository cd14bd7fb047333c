/* The events that this machine has. */
#pragma once

#include "events/host/host.h"

enum event_family {
	FAMILY_HARDWARE,
	FAMILY_SOFTWARE,
	FAMILY_CACHE,
	FAMILY_PMU,
	FAMILY_TRACEPOINT,
	FAMILY_TIMER,
	FAMILY_VENDOR,
	FAMILY_COUNT,
};

/* What is not known of an event is NULL. */
struct available_event {
	const char *names; /* "NAME" or "NAME OR ALIAS" */
	const char *pmu;
	const char *terms; /* that select it on its PMU */
	const char *description;
	struct count_unit unit;
};

typedef VECTOR(struct available_event) available_events;

/* Appends a family's events. Their strings live in the host's arena. */
MUST_CHECK struct error *available_events_list(struct host *host, enum event_family family,
					       available_events *events);
