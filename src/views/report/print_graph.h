/* The call graph under a row of the text report, in each of perf's styles. */
#pragma once

#include "views/output_stream.h"
#include "views/report/call_tree.h"
#include "views/report/report.h"

/* The caller sets the first two fields, and zeros the rest. */
struct graph_printer {
	const struct report *report;
	struct output_stream *stream;

	struct call_tree tree;
	struct buffer margin;
	VECTOR(u32) ends, path;
	bool has_printed; /* anything of the graph in hand */
	u32 depth;	  /* how many frames lead to the line in hand */
	u64 least_period; /* that the threshold lets through */
};

MUST_CHECK struct error *print_graph(struct graph_printer *printer,
				     const struct report_table *table, const struct row *row);
void graph_printer_deinit(struct graph_printer *printer);

/*
 * Each row repeats the chains below it, so the text grows with the square of the stacks' depth.
 * Gives a `graph_depth` that bounds it where they are extremely deep, and otherwise 0.
 */
u32 graph_bearable_depth(const struct report *report);
