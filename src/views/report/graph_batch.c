#include "views/report/graph_batch.h"

#include "base/parallel.h"

/* Fewer runs than this are drawn sooner than a thread starts. */
#define RUNS_PER_THREAD 512

static struct error *draw_row(void *context, size_t index, size_t thread)
{
	struct graph_batch *batch = context;
	struct graph_printer *printer = &batch->printers[thread];

	printer->report = batch->report;
	printer->out = &batch->graphs[index];
	printer->out->size = 0;
	if (row_reaches_limit(batch->report, batch->table, batch->rows[index]))
		TRY(print_graph(printer, batch->table, batch->rows[index]));
	return buffer_check(&batch->graphs[index]);
}

struct error *graph_batch_draw(struct graph_batch *batch, const struct report_table *table,
			       struct row *const *first, size_t count)
{
	size_t run_count = 0;

	batch->table = table;
	batch->rows = first;
	for (size_t i = 0; i < count; i++)
		run_count += first[i]->runs.count;
	return parallel_for(count, MIN(1 + run_count / RUNS_PER_THREAD, (size_t)batch->jobs),
			    draw_row, batch);
}

void graph_batch_deinit(struct graph_batch *batch)
{
	for (size_t i = 0; i < GRAPH_BATCH_SIZE; i++) {
		buffer_deinit(&batch->graphs[i]);
		graph_printer_deinit(&batch->printers[i]);
	}
}
