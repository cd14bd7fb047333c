/* Draws the call graphs of a few rows at once, on several threads if they are large. */
#pragma once

#include "views/report/print_graph.h"

#define GRAPH_BATCH_SIZE 16

/* The caller sets the first two fields, and zeros the rest. */
struct graph_batch {
	const struct report *report;
	unsigned int jobs;

	struct buffer graphs[GRAPH_BATCH_SIZE]; /* by row; empty for one below --percent-limit */

	const struct report_table *table;
	struct row *const *rows;
	struct graph_printer printers[GRAPH_BATCH_SIZE];
};

MUST_CHECK struct error *graph_batch_draw(struct graph_batch *batch,
					  const struct report_table *table,
					  struct row *const *first, size_t count);
void graph_batch_deinit(struct graph_batch *batch);
