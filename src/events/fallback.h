/* What to ask for when the kernel refuses an event. */
#pragma once

#include "base/log.h"
#include "events/selection.h"
#include "events/target.h"

/* Takes one step towards asking for less, and says so if it matters. False if there is none. */
bool fallback_apply(struct selection *selection, struct selected_event *refused,
		    const struct target *target, int errnum, const struct log *log);
