/* Completes the attrs of the selected events from the options and the target. */
#pragma once

#include "base/log.h"
#include "events/selection.h"
#include "events/target.h"

struct configuration {
	const struct sampling_options *sampling;
	const struct target *target;
	bool starts_paused; /* and so no exec starts them */
	bool may_pause;	    /* at the start or later */
	const struct log *log;
};

/* Adds a tracking event where the first one would miss side-band records, unless one tracks. */
MUST_CHECK struct error *configure_events(struct selection *selection,
					  const struct configuration *configuration);
