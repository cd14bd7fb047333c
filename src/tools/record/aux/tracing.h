/* The part of a recording that is a hardware trace. Main thread only. */
#pragma once

#include "tools/record/aux/aux_area.h"
#include "tools/record/aux/tracer.h"
#include "tools/record/options.h"

/* All zeros is a recording without one, for which every function does nothing. */
struct tracing {
	const struct tracer *tracer;
	struct trace_setup setup;
	size_t area_size;
	VECTOR(struct aux_area) areas;
};

/* Finds the event that traces, if any, and adds those that it needs. Before configure_events(). */
MUST_CHECK struct error *tracing_select(struct tracing *tracing, struct selection *selection,
					const struct target *target,
					const struct record_options *options);

/* Call once the rings are mapped. */
MUST_CHECK struct error *tracing_find_areas(struct tracing *tracing, const struct rings *rings);
void tracing_deinit(struct tracing *tracing);

/* Appends RECORD_AUXTRACE_INFO. */
MUST_CHECK struct error *tracing_describe(const struct tracing *tracing,
					  const struct counter_clock *clock, struct composer *out);

/* Saves what is new in the areas, unless they are for snapshots. Sets *wrote if there was any. */
MUST_CHECK struct error *tracing_drain(struct tracing *tracing, struct output *output, bool *wrote);

/* Saves what the areas hold, if they are for snapshots. */
MUST_CHECK struct error *tracing_snapshot(struct tracing *tracing, struct output *output);
