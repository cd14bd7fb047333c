/* The kernel's tracepoints, and the description of them that a recording carries. */
#pragma once

#include "events/host/host.h"
#include "formats/perfdata/compose.h"

struct tracepoint {
	const char *system, *name;
	u64 id;
};

typedef VECTOR(struct tracepoint) tracepoints;

/* Appends those that match two shell patterns. Their strings live in the host's arena. */
MUST_CHECK struct error *tracefs_find(struct host *host, const char *system, const char *name,
				      tracepoints *found);

/* The contents of FEATURE_TRACING_DATA. Sorts `used`. */
MUST_CHECK struct error *tracefs_describe(struct host *host, tracepoints *used,
					  struct composer *out);
