/* A report to move around in, on the terminal of standard input and output. */
#pragma once

#include "views/report/report.h"

/* Returns when the user leaves. Zooming builds `report` anew. */
MUST_CHECK struct error *browser_run(struct report *report);
