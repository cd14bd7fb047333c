/* What recording has to know about each kind of tracing hardware. Main thread only. */
#pragma once

#include "events/selection.h"
#include "events/target.h"
#include "formats/perfdata/compose.h"
#include "formats/perfdata/counter_clock.h"

struct trace_setup {
	struct selected_event *event;
	struct host *host;
	const struct target *target;
	bool snapshots;
};

static inline bool traces_per_cpu(const struct trace_setup *setup)
{
	return setup->target->cpus.count;
}

struct tracer {
	const char *pmu_prefix;
	u32 type;	     /* in RECORD_AUXTRACE_INFO */
	bool needs_switches; /* its trace does not say which thread ran */
	bool needs_text_pokes;
	bool samples; /* at a period; the others trace everything */
	bool takes_snapshots;
	bool head_wraps; /* see aux_area_snapshot() */

	/* Gives the fields that the user has not set their usual values. */
	struct error *(*configure)(const struct trace_setup *setup);
	/* Appends the words of RECORD_AUXTRACE_INFO. */
	struct error *(*describe)(const struct trace_setup *setup,
				  const struct counter_clock *clock, struct composer *out);
};

extern const struct tracer intel_pt_tracer, intel_bts_tracer, coresight_tracer, spe_tracer;

/* Sets a field, unless the PMU lacks it or the user has typed it or a whole `config`. */
MUST_CHECK struct error *tracer_set_default(struct selected_event *event, const char *field,
					    u64 value);

/* A field's value; 0 if the PMU lacks it. */
u64 tracer_field(const struct selected_event *event, const char *field);
