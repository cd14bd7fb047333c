/* Recording with Intel Processor Trace and the Branch Trace Store. */
#include "events/host/system_file.h"
#include "tools/record/aux/tracer.h"

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

#define CPUID_CRYSTAL_CLOCK 0x15
/* As powers of two: an MTC every 8 ticks of the crystal clock, and a PSB every 8 * 2 KiB. */
#define USUAL_PERIOD 3
#define MTC_PERIOD_MASK 0xf

/* Which records tell a decoder of context switches. */
enum {
	SWITCHES_NONE = 0,
	SWITCHES_OF_TASKS = 2,
	SWITCHES_OF_CPUS = 3,
};

static u64 capability(const struct trace_setup *setup, const char *name)
{
	const char *text =
		system_text(&setup->host->arena, "%s/caps/%s", setup->event->pmu->path, name);

	return text ? strtoull(text, NULL, 16) : 0;
}

/* Of the periods that `supported` has a bit for: the longest up to the usual, or the shortest. */
static unsigned int choose_period(u64 supported)
{
	u64 short_enough = supported & (BIT(USUAL_PERIOD + 1) - 1);

	return short_enough ? 63 - __builtin_clzll(short_enough) : __builtin_ctzll(supported);
}

static struct error *configure_pt(const struct trace_setup *setup)
{
	u64 mtc_periods = capability(setup, "mtc") ? capability(setup, "mtc_periods") : 0;
	u64 psb_periods = capability(setup, "psb_cyc") ? capability(setup, "psb_periods") : 0;
	struct selected_event *event = setup->event;

	TRY(tracer_set_default(event, "tsc", 1));
	/* With `pt`, the kernel leaves the tracing of branches to the other field. */
	TRY(tracer_set_default(event, "pt", 1));
	TRY(tracer_set_default(event, "branch", tracer_field(event, "pt")));
	if (mtc_periods) {
		TRY(tracer_set_default(event, "mtc", 1));
		TRY(tracer_set_default(event, "mtc_period", choose_period(mtc_periods)));
	}
	return psb_periods ? tracer_set_default(event, "psb_period", choose_period(psb_periods)) :
			     NULL;
}

/* The bits of `config` that a value of a field sets; 0 if the PMU lacks it. */
static u64 config_bits(const struct trace_setup *setup, const char *field, u64 value)
{
	struct attr attr = {};

	error_destroy(pmu_set_field(setup->event->pmu, field, value, &attr));
	return attr.config;
}

static void compose_type_and_clock(const struct trace_setup *setup,
				   const struct counter_clock *clock, struct composer *out)
{
	compose_u64(out, setup->event->pmu->type);
	compose_u64(out, clock->shift);
	compose_u64(out, clock->multiplier);
	compose_u64(out, clock->zero);
	compose_u64(out, clock->known);
}

static void compose_crystal_ratio(struct composer *out)
{
	unsigned int numerator = 0, denominator = 0;

#if defined(__x86_64__) || defined(__i386__)
	unsigned int frequency, reserved;

	__get_cpuid(CPUID_CRYSTAL_CLOCK, &denominator, &numerator, &frequency, &reserved);
#endif
	compose_u64(out, numerator);
	compose_u64(out, denominator);
}

static struct error *describe_pt(const struct trace_setup *setup, const struct counter_clock *clock,
				 struct composer *out)
{
	u64 switches = target_is_cpus(setup->target) ? SWITCHES_OF_CPUS : SWITCHES_OF_TASKS;
	const char *filter = setup->event->filter;

	compose_type_and_clock(setup, clock, out);
	compose_u64(out, config_bits(setup, "tsc", 1));
	compose_u64(out, config_bits(setup, "noretcomp", 1));
	compose_u64(out, traces_per_cpu(setup) ? switches : SWITCHES_NONE);
	compose_u64(out, setup->snapshots);
	compose_u64(out, traces_per_cpu(setup));
	compose_u64(out, config_bits(setup, "mtc", 1));
	compose_u64(out, config_bits(setup, "mtc_period", MTC_PERIOD_MASK));
	compose_crystal_ratio(out);
	compose_u64(out, config_bits(setup, "cyc", 1));
	compose_u64(out, system_number(0, "%s/max_nonturbo_ratio", setup->event->pmu->path));
	compose_u64(out, filter ? strlen(filter) : 0);
	if (filter && *filter)
		compose_name(out, filter);
	compose_u64(out, capability(setup, "event_trace"));
	return NULL;
}

static struct error *configure_bts(const struct trace_setup *setup)
{
	if (!traces_per_cpu(setup))
		return NULL;
	return error_because(REASON_TRACE_WITHOUT_THREADS,
			     error_create(ERROR_USAGE, "its trace has no times or threads"));
}

static struct error *describe_bts(const struct trace_setup *setup,
				  const struct counter_clock *clock, struct composer *out)
{
	compose_type_and_clock(setup, clock, out);
	compose_u64(out, setup->snapshots);
	return NULL;
}

const struct tracer intel_pt_tracer = {
	.pmu_prefix = "intel_pt",
	.type = TRACE_TYPE_INTEL_PT,
	.needs_switches = true,
	.needs_text_pokes = true,
	.takes_snapshots = true,
	.head_wraps = true,
	.configure = configure_pt,
	.describe = describe_pt,
};

const struct tracer intel_bts_tracer = {
	.pmu_prefix = "intel_bts",
	.type = TRACE_TYPE_INTEL_BTS,
	.configure = configure_bts,
	.describe = describe_bts,
};
