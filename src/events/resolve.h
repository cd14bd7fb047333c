/* What an event's name stands for on this machine. */
#pragma once

#include "events/selection.h"

/* Appends one event, or several for a pattern or a hybrid CPU. Modifiers are not applied. */
MUST_CHECK struct error *resolve_event(struct selection *selection,
				       const struct parsed_event *parsed);
