/* Renders the payloads of tracepoints with libtraceevent, by the formats in the recording. */
#pragma once

#include "pipeline/resolver.h"

/* Shared by all workers. */
struct trace_formats;

/* Gives NULL, with a warning, if the recording has no formats that can be used. */
MUST_CHECK struct error *trace_formats_create(const struct recording *recording,
					      struct trace_formats **formats);
void trace_formats_destroy(struct trace_formats *formats);

/* One worker's own. */
struct tracepoints;

MUST_CHECK struct error *tracepoints_create(struct trace_formats *formats,
					    struct resolver *resolver,
					    struct tracepoints **tracepoints);
void tracepoints_destroy(struct tracepoints *tracepoints);

void tracepoints_print(struct tracepoints *tracepoints, const struct item *item,
		       const struct sample *sample, struct buffer *out);
