/* The page of one function's source lines, hottest first. */
#pragma once

#include "views/browser/screen.h"
#include "views/report/report.h"

/* For a frame that has a name. Returns when the user leaves the page. */
MUST_CHECK struct error *show_hot_lines(struct screen *screen, const struct report *report,
					const struct member *member,
					const struct report_frame *function);
