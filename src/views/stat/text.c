/* The style for people. */
#include <math.h>

#include "base/columns.h"
#include "views/stat/style.h"

#define TIME_WIDTH 16
#define COUNTERS_WIDTH 4
#define THREAD_ID_WIDTH 7
#define COUNT_WIDTH 18
#define NAME_WIDTH 32
#define CGROUP_WIDTH 16
#define METRIC_WIDTH 38
#define METRIC_COLUMN_WIDTH 20
#define SECONDS_WIDTH 18
#define INTERVALS_PER_HEADING 26
#define PERCENT_PER_MARK 5
#define MOST_MARKS 40
#define CLEAR_SCREEN "\033[H\033[2J"

static void print_cell(struct buffer *out, const char *text, int width)
{
	size_t start = out->size;

	buffer_printable(out, text);
	cell_pad(out, start, width);
}

static void print_place_heading(const struct stat_printer *printer)
{
	const struct stat_table *table = printer->table;
	const struct place_form *form = stat_place_form(table);

	if (table->places.kind == AGGREGATE_THREAD)
		buffer_printf(printer->out, "%*s-%-*s ", form->width, "comm", THREAD_ID_WIDTH,
			      "pid");
	else if (form->key)
		buffer_printf(printer->out, "%-*s %s", form->width, form->key,
			      stat_counts_counters(table) ? "ctrs " : "");
}

static void print_metric_headings(const struct stat_printer *printer)
{
	struct buffer *out = printer->out;

	vector_for_each(row, &printer->table->rows) {
		size_t start = out->size;

		if (!row->metric)
			continue;
		stat_print_label(row->metric, out);
		cell_pad(out, start, METRIC_COLUMN_WIDTH);
		buffer_char(out, ' ');
	}
	buffer_char(out, '\n');
}

static void begin_interval(const struct stat_printer *printer)
{
	const struct stat_layout *layout = printer->layout;

	if (layout->clears_screen)
		buffer_string(printer->out, CLEAR_SCREEN);
	else if (layout->intervals % INTERVALS_PER_HEADING)
		return;
	buffer_printf(printer->out, "#%*s ", TIME_WIDTH - 1, "time");
	print_place_heading(printer);
	if (layout->only_metrics)
		print_metric_headings(printer);
	else
		buffer_printf(printer->out, "%*s %*s events\n", COUNT_WIDTH, "counts",
			      printer->unit_width, "unit");
}

static void begin(const struct stat_printer *printer)
{
	const struct stat_table *table = printer->table;
	struct buffer *out = printer->out;

	if (table->is_interval)
		begin_interval(printer);
	if (printer->layout->has_intervals)
		return;
	buffer_string(out, "\n Performance counter stats for ");
	buffer_printable(out, printer->layout->subject);
	if (table->run_times.count > 1)
		buffer_printf(out, " (%zu runs)", table->run_times.count);
	buffer_string(out, ":\n\n");
	if (printer->layout->only_metrics) {
		print_place_heading(printer);
		buffer_repeat(out, ' ', table->places.kind == AGGREGATE_ALL);
		print_metric_headings(printer);
	}
}

static void begin_line(const struct stat_printer *printer, size_t index, unsigned int counters)
{
	const struct stat_table *table = printer->table;
	const struct stat_place *place = &table->places.list.items[index];
	int width = stat_place_form(table)->width;
	struct buffer *out = printer->out;

	if (table->is_interval) {
		stat_print_time(table->time, TIME_WIDTH, out);
		buffer_char(out, ' ');
	}
	if (table->places.kind == AGGREGATE_THREAD) {
		print_cell(out, place->name, width);
		buffer_printf(out, "-%-*" PRIu32 " ", THREAD_ID_WIDTH, place->number);
	} else if (width) {
		size_t start = out->size;

		stat_print_place(table, index, out);
		cell_pad(out, start, -width);
		buffer_char(out, ' ');
	}
	if (stat_counts_counters(table))
		buffer_printf(out, "%*u ", COUNTERS_WIDTH, counters);
}

static void print_value(const struct stat_printer *printer, const struct stat_line *line)
{
	locale_t usual = uselocale(printer->layout->numbers);
	size_t start = printer->out->size;

	if (line->missing)
		buffer_string(printer->out, line->missing);
	else
		buffer_printf(printer->out, "%'.*f", line->decimals, line->value);
	uselocale(usual);
	cell_pad(printer->out, start, COUNT_WIDTH);
}

static void print_noise(const struct spread *spread, struct buffer *out)
{
	if (spread_percent(spread))
		buffer_printf(out, "  ( +-%6.2f%% )", spread_percent(spread));
}

static void print_count(const struct stat_printer *printer, const struct stat_line *line)
{
	const struct stat_series *series = line->row->series;
	struct buffer *out = printer->out;

	print_value(printer, line);
	buffer_char(out, ' ');
	print_cell(out, line->unit, -printer->unit_width);
	buffer_char(out, ' ');
	print_cell(out, series->name, -NAME_WIDTH);
	if (printer->has_cgroups) {
		buffer_char(out, ' ');
		print_cell(out, series->event->cgroup ?: "", -CGROUP_WIDTH);
	}

	size_t start = out->size;

	if (line->label)
		buffer_printf(out, " # %8.*f %s", line->metric_decimals, line->metric, line->label);
	cell_pad(out, start, -METRIC_WIDTH);
	if (!printer->table->is_interval)
		print_noise(&line->cell->values, out);
	if (line->percent_running != 100)
		buffer_printf(out, "  (%.2f%%)", line->percent_running);
}

static void print_metric(const struct stat_printer *printer, const struct stat_line *line)
{
	int width = MAX((int)strlen(line->label), METRIC_COLUMN_WIDTH);

	buffer_printf(printer->out, "%*.*f", width + !line->is_first_metric, line->metric_decimals,
		      line->metric);
}

static void print_seconds(u64 nanoseconds, const char *what, struct buffer *out)
{
	stat_print_time(nanoseconds, SECONDS_WIDTH, out);
	buffer_printf(out, " seconds %s\n", what);
}

static void list_runs(const struct stat_table *table, struct buffer *out)
{
	buffer_string(out, "       # Table of individual measurements:\n");
	vector_for_each(time, &table->run_times) {
		double deviation = (double)*time - table->run_time.mean;
		double marks = 1 + fabs(100 * deviation / (double)MAX(*time, 1)) / PERCENT_PER_MARK;

		stat_print_time(*time, SECONDS_WIDTH, out);
		buffer_printf(out, " (%+.9f) ", deviation / NSEC_PER_SEC);
		buffer_repeat(out, '#', (size_t)fmin(marks, MOST_MARKS));
		buffer_char(out, '\n');
	}
	buffer_string(out, "\n       # Final result:\n");
}

static void print_mean_time(const struct stat_printer *printer)
{
	const struct spread *time = &printer->table->run_time;

	if (printer->layout->lists_runs)
		list_runs(printer->table, printer->out);
	stat_print_time((u64)time->mean, SECONDS_WIDTH, printer->out);
	buffer_printf(printer->out, " +- %.9f seconds time elapsed",
		      spread_error(time) / NSEC_PER_SEC);
	print_noise(time, printer->out);
	buffer_char(printer->out, '\n');
}

static void end(const struct stat_printer *printer)
{
	const struct stat_table *table = printer->table;
	struct buffer *out = printer->out;

	if (table->is_interval)
		return;
	if (table->rows.count)
		buffer_char(out, '\n');
	if (table->run_times.count > 1) {
		print_mean_time(printer);
	} else {
		print_seconds(table->run_times.items[0], "time elapsed", out);
		if (table->has_usage) {
			buffer_char(out, '\n');
			print_seconds(table->user_time, "user", out);
			print_seconds(table->system_time, "sys", out);
			buffer_char(out, '\n');
		}
	}
	buffer_char(out, '\n');
}

const struct stat_style stat_text_style = {
	begin, end, begin_line, print_count, print_metric, "\n"
};
