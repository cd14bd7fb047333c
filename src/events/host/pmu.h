/* A source of events, as sysfs describes it. */
#pragma once

#include "base/arena.h"
#include "events/host/number_set.h"
#include "formats/perfdata/attr.h"

struct pmu {
	const char *name, *path;
	u32 type;
	bool is_core;	   /* the CPU's own, which counts the generic hardware events */
	bool is_uncore;	   /* counts for several CPUs at once, and never for a task */
	bool is_offline;   /* it is for certain CPUs, and none of them is online */
	bool has_top_down; /* Intel's `slots`, and the metrics that are shares of it */
	number_set cpus;   /* where its events can be opened; empty for anywhere */
};

MUST_CHECK struct error *pmu_init(struct pmu *pmu, const char *folder, const char *name,
				  const number_set *online_cpus, struct arena *arena);

/* Whether its events can be opened on a CPU. NULL stands for a PMU that has them all. */
static inline bool pmu_covers(const struct pmu *pmu, u32 cpu)
{
	return !pmu || (!pmu->cpus.count && !pmu->is_offline) || number_set_has(&pmu->cpus, cpu);
}

/* Whether an attr of that type is for it. Arm's cores take raw events besides their own type. */
static inline bool pmu_takes_type(const struct pmu *pmu, u32 type)
{
	return pmu->type == type ||
	       (type == EVENT_RAW && pmu->is_core && !starts_with(pmu->name, "cpu_"));
}

/* How the counts of an event are to be read. All zeros is a plain number. */
struct count_unit {
	const char *name; /* such as "Joules" */
	double scale;
	bool per_package; /* every CPU of a package shows the same counter */
	bool is_level;	  /* a present value, and no running total */
};

/* One of a PMU's named events. */
struct pmu_alias {
	const char *terms;
	struct count_unit unit;
};

/* Case does not matter. */
bool pmu_find_alias(const struct pmu *pmu, const char *name, struct arena *arena,
		    struct pmu_alias *alias);

/* The names of its events, ending with NULL. */
const char *const *pmu_aliases(const struct pmu *pmu, struct arena *arena);

/* Puts `value` in the bits that format/`field` names. ERROR_NOT_FOUND if there is no such field. */
MUST_CHECK struct error *pmu_set_field(const struct pmu *pmu, const char *field, u64 value,
				       struct attr *attr);

/* Those bits' value; false if there is no such field. */
bool pmu_get_field(const struct pmu *pmu, const char *field, const struct attr *attr, u64 *value);

/* The word of an attr that "config", "config1" and so on name, or NULL. */
u64 *attr_config_word(struct attr *attr, const char *name);
