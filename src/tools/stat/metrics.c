#include "tools/stat/metrics.h"

#include <strings.h>

#define PER_SECOND 1e9
#define PERCENT 100

#define RATE(name, unit, event, factor, what)                                               \
	{                                                                                   \
		name, what " per second of CPU time", unit, { event }, factor, METRIC_CLOCK \
	}
#define MISS_RATE(name, level, misses, accesses, beside_accesses, what)                            \
	{                                                                                          \
		name, "Share of " what " that miss", "%", { misses }, PERCENT, accesses,           \
			.bad_above = 5, .detail = (level), .beside_denominator = (beside_accesses) \
	}
#define STALLS(name, event, limit, end)                                                  \
	{                                                                                \
		name, "Share of cycles in which the " end " stalls", NULL, { event }, 1, \
			"cpu-cycles", .bad_above = (limit)                               \
	}

const struct metric metrics[] = {
	RATE("cs_per_second", "cs/sec", "context-switches", PER_SECOND, "Context switches"),
	RATE("migrations_per_second", "migrations/sec", "cpu-migrations", PER_SECOND,
	     "Moves to another CPU"),
	RATE("page_faults_per_second", "faults/sec", "page-faults", PER_SECOND, "Page faults"),
	{ "CPUs_utilized", "CPU time over elapsed time", "CPUs", { METRIC_CLOCK }, 1 },

	MISS_RATE("l1d_miss_rate", 1, "L1-dcache-load-misses", "L1-dcache-loads", false,
		  "loads from the first data cache"),
	MISS_RATE("l1_prefetch_miss_rate", 3, "L1-dcache-prefetch-misses", "L1-dcache-prefetches",
		  true, "prefetches into the first data cache"),
	MISS_RATE("l1i_miss_rate", 2, "L1-icache-load-misses", "L1-icache-loads", false,
		  "loads from the first instruction cache"),
	MISS_RATE("llc_miss_rate", 1, "LLC-load-misses", "LLC-loads", true,
		  "loads from the last cache"),
	MISS_RATE("branch_miss_rate", 0, "branch-misses", "branches", false, "branch predictions"),
	RATE("branch_frequency", "M/sec", "branches", PER_SECOND / 1e6, "Millions of branches"),
	RATE("cycles_frequency", "GHz", "cpu-cycles", 1, "Billions of cycles"),
	{ .name = "insn_per_cycle",
	  .description = "Instructions for each cycle",
	  .unit = "instructions",
	  .numerators = { "instructions" },
	  .factor = 1,
	  .denominator = "cpu-cycles",
	  .bad_below = 1 },
	STALLS("frontend_cycles_idle", "stalled-cycles-frontend", 0.1, "front end"),
	STALLS("backend_cycles_idle", "stalled-cycles-backend", 0.2, "back end"),
	MISS_RATE("dtlb_miss_rate", 2, "dTLB-load-misses", "dTLB-loads", true,
		  "look-ups in the data TLB"),
	MISS_RATE("itlb_miss_rate", 2, "iTLB-load-misses", "iTLB-loads", true,
		  "look-ups in the instruction TLB"),
	{ .name = "stalled_cycles_per_instruction",
	  .description = "Stalled cycles for each instruction, at the worse end",
	  .numerators = { "stalled-cycles-backend", "stalled-cycles-frontend" },
	  .factor = 1,
	  .denominator = "instructions" },
	{},
};

const char *metric_group(const struct metric *metric)
{
	static const char *const groups[] = { "Default", "Default2", "Default3", "Default4" };

	return groups[metric->detail];
}

void metric_print_formula(const struct metric *metric, struct buffer *out)
{
	if (metric->numerators[1])
		buffer_printf(out, "max(%s, %s)", metric->numerators[0], metric->numerators[1]);
	else
		buffer_string(out, metric->numerators[0]);
	if (metric->factor != 1)
		buffer_printf(out, " * %g", metric->factor);
	buffer_printf(out, " / %s", metric->denominator ?: "duration_time");
}

static bool text_is(struct text text, const char *name)
{
	return text_length(text) == strlen(name) && !strncasecmp(text.at, name, text_length(text));
}

static bool answers_to(const struct metric *metric, struct text name)
{
	return text_is(name, metric->name) || text_is(name, metric_group(metric));
}

bool metric_is_named(const struct metric *metric, const char *list)
{
	struct text rest = text_from_string(list ?: ""), name;

	while (text_next_field(&rest, ',', &name)) {
		if (answers_to(metric, name))
			return true;
	}
	return false;
}

bool metrics_find_unknown(const char *list, struct text *unknown)
{
	for (struct text rest = text_from_string(list); text_next_field(&rest, ',', unknown);) {
		const struct metric *metric = metrics;

		while (metric->name && !answers_to(metric, *unknown))
			metric++;
		if (!metric->name)
			return true;
	}
	return false;
}
