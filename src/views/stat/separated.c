/* The style with a separator between the values. */
#include <math.h>

#include "views/stat/style.h"

/* As in perf, a name is not quoted, so the separator must be one that no name holds. */
static void print_field(const struct stat_printer *printer, const char *text)
{
	buffer_printable(printer->out, text);
	buffer_string(printer->out, printer->layout->separator);
}

static void begin(const struct stat_printer *printer)
{
	const struct stat_table *table = printer->table;

	if (!printer->layout->only_metrics || printer->layout->intervals)
		return;
	if (table->is_interval)
		print_field(printer, "time");
	if (stat_place_form(table)->key)
		print_field(printer, stat_place_form(table)->key);
	if (stat_counts_counters(table))
		print_field(printer, "ctrs");
	vector_for_each(row, &table->rows) {
		if (!row->metric)
			continue;
		stat_print_label(row->metric, printer->out);
		print_field(printer, "");
	}
	buffer_char(printer->out, '\n');
}

static void begin_line(const struct stat_printer *printer, size_t place, unsigned int counters)
{
	const struct stat_table *table = printer->table;
	const char *separator = printer->layout->separator;

	if (table->is_interval) {
		stat_print_time(table->time, 0, printer->out);
		print_field(printer, "");
	} else if (printer->layout->has_summary && printer->layout->marks_summary &&
		   (printer->layout->has_intervals || !printer->layout->only_metrics)) {
		print_field(printer, "summary");
	}
	if (stat_place_form(table)->key) {
		stat_print_place(table, place, printer->out);
		print_field(printer, "");
	}
	if (stat_counts_counters(table))
		buffer_printf(printer->out, "%u%s", counters, separator);
}

static void print_metric(const struct stat_printer *printer, const struct stat_line *line)
{
	if (line->label && !isnan(line->metric))
		buffer_printf(printer->out, "%.*f", line->metric_decimals, line->metric);
	print_field(printer, "");
}

static void print_count(const struct stat_printer *printer, const struct stat_line *line)
{
	const struct stat_series *series = line->row->series;
	const char *separator = printer->layout->separator;
	struct buffer *out = printer->out;

	if (!line->missing)
		buffer_printf(out, "%.*f", line->decimals, line->value);
	print_field(printer, line->missing ?: "");
	print_field(printer, line->unit);
	print_field(printer, series->name);
	if (printer->has_cgroups)
		print_field(printer, series->event->cgroup ?: "");
	if (printer->layout->repeats)
		buffer_printf(out, "%.2f%%%s", line->percent_error, separator);
	buffer_printf(out, "%" PRIu64 "%s%.2f%s", line->cell->shown.running, separator,
		      line->percent_running, separator);
	print_metric(printer, line);
	buffer_string(out, line->label ?: "");
}

const struct stat_style stat_separated_style = { begin,	      NULL,	    begin_line,
						 print_count, print_metric, "\n" };
