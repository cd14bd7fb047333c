#include <math.h>

#include "base/columns.h"
#include "views/stat/style.h"

#define NARROWEST_UNIT 4
#define TIME_DECIMALS 9

const struct place_form *stat_place_form(const struct stat_table *table)
{
	static const struct place_form forms[] = {
		[AGGREGATE_ALL] = {},
		[AGGREGATE_CPU] = { "cpu", 6 },
		[AGGREGATE_THREAD] = { "thread", 16 },
		[AGGREGATE_CORE] = { "core", 18 },
		[AGGREGATE_CLUSTER] = { "cluster", 20 },
		[AGGREGATE_CACHE] = { "cache", 22 },
		[AGGREGATE_DIE] = { "die", 12 },
		[AGGREGATE_SOCKET] = { "socket", 6 },
		[AGGREGATE_NODE] = { "node", 6 },
	};

	return &forms[table->places.kind];
}

void stat_print_place(const struct stat_table *table, size_t index, struct buffer *out)
{
	const struct stat_place *place = &table->places.list.items[index];

	buffer_printable(out, place->name ?: "CPU");
	if (table->places.kind == AGGREGATE_THREAD)
		buffer_char(out, '-');
	if (!stat_counts_counters(table))
		buffer_decimal(out, place->number, 0);
}

void stat_print_time(u64 nanoseconds, int width, struct buffer *out)
{
	buffer_decimal(out, nanoseconds / NSEC_PER_SEC, MAX(width - TIME_DECIMALS - 1, 0));
	buffer_char(out, '.');
	buffer_decimal_zeros(out, nanoseconds % NSEC_PER_SEC, TIME_DECIMALS);
}

void stat_print_label(const struct metric *metric, struct buffer *out)
{
	if (metric->unit)
		buffer_printf(out, "%s  ", metric->unit);
	buffer_string(out, metric->name);
}

/* `label` holds the line's. */
static struct stat_line describe_line(const struct stat_table *table, const struct stat_row *row,
				      size_t place, struct buffer *label)
{
	const struct count_unit *unit = &row->series->event->unit;
	const struct stat_cell *cell = &row->series->cells[place];
	const struct stat_count *count = &cell->shown;
	struct stat_line line = {
		.row = row,
		.cell = cell,
		.missing = !row->series->is_supported	? "<not supported>" :
			   !stat_cell_was_counted(cell) ? "<not counted>" :
							  NULL,
		.value = count->value * (unit->scale ?: 1),
		.decimals = floor(unit->scale) != unit->scale ? 2 : 0,
		.unit = unit->name ?: "",
		.percent_running = count->running == count->enabled ?
					   100 :
					   100.0 * (double)count->running / (double)count->enabled,
		.percent_error = table->is_interval ? 0 : spread_percent(&cell->values),
	};

	if (row->metric) {
		stat_print_label(row->metric, label);
		line.label = buffer_terminate(label);
		line.metric = stat_row_metric(table, row, place);
		line.metric_decimals = row->metric->unit ? 1 : 2;
	}
	return line;
}

static void print_count(const struct stat_printer *printer, const struct stat_style *style,
			const struct stat_row *row, size_t place)
{
	CLEANUP(buffer_deinit) struct buffer label = {};
	struct stat_line line = describe_line(printer->table, row, place, &label);

	if (!line.cell->counters || (printer->layout->hides_zeros && !line.value))
		return;
	style->begin_line(printer, place, line.cell->counters);
	style->count(printer, &line);
	buffer_string(printer->out, style->line_end);
}

/* CPUs and threads are listed under each event, and the events under each set of CPUs. */
static void print_counts(const struct stat_printer *printer, const struct stat_style *style)
{
	const struct stat_table *table = printer->table;
	size_t rows = table->rows.count, places = table->places.list.count;
	bool by_place = stat_counts_counters(table);

	for (size_t i = 0; i < rows * places; i++)
		print_count(printer, style, &table->rows.items[by_place ? i % rows : i / places],
			    by_place ? i / rows : i % places);
}

static void print_metrics(const struct stat_printer *printer, const struct stat_style *style,
			  size_t place)
{
	const struct stat_table *table = printer->table;
	unsigned int counters = 0;
	bool printed = false;

	vector_for_each(row, &table->rows)
		counters = MAX(counters, row->series->cells[place].counters);
	style->begin_line(printer, place, counters);
	vector_for_each(row, &table->rows) {
		CLEANUP(buffer_deinit) struct buffer label = {};
		struct stat_line line = describe_line(table, row, place, &label);

		line.is_first_metric = !printed;
		if (row->metric)
			style->metric(printer, &line);
		printed |= row->metric != NULL;
	}
	buffer_string(printer->out, style->line_end);
}

void stat_layout_print(struct stat_layout *layout, const struct stat_table *table,
		       struct buffer *out)
{
	const struct stat_style *style = layout->json	   ? &stat_json_style :
					 layout->separator ? &stat_separated_style :
							     &stat_text_style;
	struct stat_printer printer = { layout, table, out, .unit_width = NARROWEST_UNIT };

	if (layout->has_intervals && !table->is_interval && !layout->has_summary)
		return;
	vector_for_each(row, &table->rows) {
		const struct selected_event *event = row->series->event;
		int width = (int)string_columns(event->unit.name ?: "");

		printer.has_cgroups |= event->cgroup != NULL;
		printer.unit_width = MAX(printer.unit_width, width);
	}
	if (style->begin)
		style->begin(&printer);
	if (!layout->only_metrics)
		print_counts(&printer, style);
	for (size_t place = 0; layout->only_metrics && place < table->places.list.count; place++)
		print_metrics(&printer, style, place);
	if (style->end)
		style->end(&printer);
	layout->intervals += table->is_interval;
}
