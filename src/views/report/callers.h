/* The options that look for a function among a sample's callers: --parent and --ignore-callees. */
#pragma once

#include "views/report/frames.h"

/* Makes each stack end in its outermost function that matches, as if it was sampled there. */
MUST_CHECK struct error *callees_drop(struct profile *profile, const char *pattern);

/* Fills frames->parents with the first match in each call chain. A NULL pattern is perf's usual. */
MUST_CHECK struct error *parents_find(struct report_frames *frames, const char *pattern,
				      bool callers_first);

/* So that a bad pattern is refused before the recording is read. */
MUST_CHECK struct error *pattern_check(const char *pattern);
