/* The page on which the user picks a thread. */
#pragma once

#include "views/browser/screen.h"
#include "views/report/report.h"

/* Lists the event's threads, busiest first. Gives NULL if the user picks none. */
MUST_CHECK struct error *choose_thread(struct screen *screen, const struct places *places,
				       const struct event *event,
				       const struct profile_thread **chosen);
