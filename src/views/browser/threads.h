/* The page on which the user picks a thread. */
#pragma once

#include "profile/profile.h"
#include "views/browser/screen.h"

/* Lists the event's threads, busiest first. Gives NULL if the user picks none. */
MUST_CHECK struct error *choose_thread(struct screen *screen, const struct profile *profile,
				       const struct profile_event *event,
				       const struct profile_thread **chosen);
