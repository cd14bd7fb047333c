/* What stands between an event's slashes. */
#pragma once

#include "events/selection.h"

/* Applies event->terms: perf's own, and the fields and named events of event->pmu. */
MUST_CHECK struct error *terms_apply(struct selected_event *event, struct arena *arena);

/* The same for the terms that one of the PMU's named events stands for. */
MUST_CHECK struct error *terms_apply_alias(struct selected_event *event,
					   const struct pmu_alias *alias, struct arena *arena);

/* rNNNN: a code of the CPU's own. */
bool terms_raw_code(const char *name, u64 *code);
