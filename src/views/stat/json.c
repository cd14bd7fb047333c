/* The style with an object on each line. Programs search its text too, so the spaces are perf's. */
#include "views/json.h"

#include <math.h>

#include "views/stat/style.h"

static struct buffer *begin_member(const struct stat_printer *printer, const char *key)
{
	struct buffer *out = printer->out;

	if (out->size && out->data[out->size - 1] != '{')
		buffer_string(out, ", ");
	buffer_printf(out, "\"%s\" : ", key);
	return out;
}

static void print_string(const struct stat_printer *printer, const char *key, const char *text)
{
	json_quote(begin_member(printer, key), text);
}

static void begin_line(const struct stat_printer *printer, size_t place, unsigned int counters)
{
	CLEANUP(buffer_deinit) struct buffer name = {};
	const struct stat_table *table = printer->table;
	const char *key = stat_place_form(table)->key;

	buffer_char(printer->out, '{');
	if (table->is_interval)
		stat_print_time(table->time, 0, begin_member(printer, "interval"));
	if (table->places.kind == AGGREGATE_CPU)
		buffer_decimal(&name, table->places.list.items[place].number, 0);
	else if (key)
		stat_print_place(table, place, &name);
	if (key)
		print_string(printer, key, buffer_terminate(&name));
	if (stat_counts_counters(table))
		buffer_decimal(begin_member(printer, "counters"), counters, 0);
}

static void print_judgement(const struct stat_printer *printer, const struct stat_line *line)
{
	const struct metric *metric = line->row->metric;
	bool is_bad = metric->bad_above ? line->metric > metric->bad_above :
					  line->metric < metric->bad_below;

	if ((metric->bad_above || metric->bad_below) && !isnan(line->metric))
		print_string(printer, "metric-threshold", is_bad ? "bad" : "good");
}

static void print_count(const struct stat_printer *printer, const struct stat_line *line)
{
	const struct stat_series *series = line->row->series;

	if (line->missing)
		print_string(printer, "counter-value", line->missing);
	else
		buffer_printf(begin_member(printer, "counter-value"), "\"%f\"", line->value);
	print_string(printer, "unit", line->unit);
	print_string(printer, "event", series->name);
	if (printer->has_cgroups)
		print_string(printer, "cgroup", series->event->cgroup ?: "");
	if (printer->layout->repeats)
		buffer_printf(begin_member(printer, "variance"), "%.2f", line->percent_error);
	buffer_decimal(begin_member(printer, "event-runtime"), line->cell->shown.running, 0);
	buffer_printf(begin_member(printer, "pcnt-running"), "%.2f", line->percent_running);
	if (!line->label)
		return;
	buffer_printf(begin_member(printer, "metric-value"), "\"%f\"", line->metric);
	print_string(printer, "metric-unit", line->label);
	print_judgement(printer, line);
}

static void print_metric(const struct stat_printer *printer, const struct stat_line *line)
{
	buffer_printf(begin_member(printer, line->label), "\"%.*f\"", line->metric_decimals,
		      line->metric);
}

const struct stat_style stat_json_style = {
	NULL, NULL, begin_line, print_count, print_metric, "}\n"
};
