/* Why the kernel refused an event, and what to change. */
#pragma once

#include "events/selection.h"
#include "events/target.h"

MUST_CHECK struct error *refusal_explain(const struct selected_event *event,
					 const struct target *target, int errnum);

/* Says that nothing can be counted, for this cause. NULL stays NULL. */
MUST_CHECK struct error *refusal_of_all(struct error *cause);
