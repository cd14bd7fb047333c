/* A report to move around in, on the terminal of standard input and output. */
#pragma once

#include "views/annotate/annotate.h"
#include "views/live_report.h"

/* Returns when the user leaves. Zooming builds `report` anew. */
MUST_CHECK struct error *browser_run(struct report *report, struct annotate_options annotation);

/* The same for a report that has started, and is refreshed when it is due. */
MUST_CHECK struct error *browser_follow(struct live_report *live,
					struct annotate_options annotation);
