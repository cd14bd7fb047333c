/* The events that this machine has. */
#pragma once

#include "events/host/host.h"

enum event_family {
	FAMILY_HARDWARE,
	FAMILY_SOFTWARE,
	FAMILY_CACHE,
	FAMILY_PMU,
	FAMILY_TRACEPOINT,
	FAMILY_COUNT,
};

struct available_event {
	const char *names;	/* "NAME" or "NAME OR ALIAS" */
	const char *definition; /* the terms of a PMU's event; otherwise NULL */
};

typedef VECTOR(struct available_event) available_events;

/* Appends a family's events. Their strings live in the host's arena. */
MUST_CHECK struct error *available_events_list(struct host *host, enum event_family family,
					       available_events *events);
