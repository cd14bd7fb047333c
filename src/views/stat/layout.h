/*
 * Prints the tables of `stat` as perf does: for people, as separated values, or as JSON lines.
 * layout.c decides what is printed and in which order, and each style (style.h) how it looks.
 */
#pragma once

#include <locale.h>

#include "base/buffer.h"
#include "tools/stat/table.h"

struct stat_layout {
	const char *separator; /* NULL unless the values are separated */
	bool json;
	bool only_metrics;
	bool has_intervals, has_summary, marks_summary, clears_screen;
	bool lists_runs;
	bool repeats;	     /* there is to be more than one run */
	locale_t numbers;    /* for people's counts, with thousands apart; 0 for none */
	const char *subject; /* what was counted, such as 'system wide' with its quotes */
	bool hides_zeros;    /* for all threads of the system */

	size_t intervals; /* that were printed; 0 at first */
};

void stat_layout_print(struct stat_layout *layout, const struct stat_table *table,
		       struct buffer *out);
