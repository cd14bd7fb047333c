/* A report as text, in the layout of `perf report --stdio`. */
#pragma once

#include "pipeline/session.h"
#include "views/report/report.h"
#include "views/sink.h"

/* The lines that name what a filter has made constant. They come before all else. */
void report_print_constants(const struct report_layout *layout, struct buffer *out);

MUST_CHECK struct error *report_print(const struct report *report, const struct session *session,
				      struct sink sink);
