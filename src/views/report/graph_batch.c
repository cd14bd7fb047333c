#include "views/report/graph_batch.h"

/* Fewer runs than this are drawn sooner than a thread starts. */
#define RUNS_PER_THREAD 512

static void *draw_rows(void *argument)
{
	struct graph_drawer *drawer = argument;
	struct graph_batch *batch = drawer->batch;
	size_t index;

	drawer->printer.report = batch->report;
	while (!drawer->error && (index = batch->next++) < batch->count) {
		struct buffer *graph = &batch->graphs[index];

		graph->size = 0;
		drawer->printer.out = graph;
		if (row_reaches_limit(batch->report, batch->table, batch->rows[index]))
			drawer->error =
				print_graph(&drawer->printer, batch->table, batch->rows[index]) ?:
					buffer_check(graph);
	}
	return NULL;
}

static size_t threads_wanted(const struct graph_batch *batch)
{
	size_t run_count = 0;

	for (size_t i = 0; i < batch->count; i++)
		run_count += batch->rows[i]->runs.count;
	return MIN(1 + run_count / RUNS_PER_THREAD, MIN(batch->count, batch->jobs));
}

struct error *graph_batch_draw(struct graph_batch *batch, const struct report_table *table,
			       struct row *const *first, size_t count)
{
	struct graph_drawer *drawers = batch->drawers;
	size_t started = 1;

	batch->table = table;
	batch->rows = first;
	batch->count = count;
	batch->next = 0;
	for (size_t wanted = threads_wanted(batch); started < wanted; started++) {
		drawers[started].batch = batch;
		if (pthread_create(&drawers[started].thread, NULL, draw_rows, &drawers[started]))
			break;
	}
	drawers[0].batch = batch;
	draw_rows(&drawers[0]);

	struct error *error = TAKE(drawers[0].error);

	for (size_t i = 1; i < started; i++) {
		pthread_join(drawers[i].thread, NULL);
		error = error_first(error, TAKE(drawers[i].error));
	}
	return error;
}

void graph_batch_deinit(struct graph_batch *batch)
{
	for (size_t i = 0; i < GRAPH_BATCH_SIZE; i++) {
		buffer_deinit(&batch->graphs[i]);
		graph_printer_deinit(&batch->drawers[i].printer);
	}
}
