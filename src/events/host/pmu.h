/* A source of events, as sysfs describes it. */
#pragma once

#include "base/arena.h"
#include "events/host/number_set.h"
#include "formats/perfdata/attr.h"

struct pmu {
	const char *name, *path;
	u32 type;
	bool is_core;	 /* the CPU's own, which counts the generic hardware events */
	bool is_uncore;	 /* counts for several CPUs at once, and never for a task */
	number_set cpus; /* where its events can be opened; empty for anywhere */
};

MUST_CHECK struct error *pmu_init(struct pmu *pmu, const char *folder, const char *name,
				  struct arena *arena);

/* Whether its events can be opened on a CPU. NULL stands for a PMU that has them all. */
static inline bool pmu_covers(const struct pmu *pmu, u32 cpu)
{
	return !pmu || !pmu->cpus.count || number_set_has(&pmu->cpus, cpu);
}

/* The terms that a named event stands for, or NULL. Case does not matter. */
const char *pmu_alias(const struct pmu *pmu, const char *name, struct arena *arena);

/* The names of its events, ending with NULL. */
const char *const *pmu_aliases(const struct pmu *pmu, struct arena *arena);

/* Puts `value` in the bits that format/`field` names. ERROR_NOT_FOUND if there is no such field. */
MUST_CHECK struct error *pmu_set_field(const struct pmu *pmu, const char *field, u64 value,
				       struct attr *attr);

/* Those bits' value; false if there is no such field. */
bool pmu_get_field(const struct pmu *pmu, const char *field, const struct attr *attr, u64 *value);

/* The word of an attr that "config", "config1" and so on name, or NULL. */
u64 *attr_config_word(struct attr *attr, const char *name);
