#include "views/report/print.h"

#include "views/ordered_output.h"
#include "views/report/branch_statistics.h"
#include "views/report/cells.h"
#include "views/report/print_graph.h"

/* A thread's turn at printing ends after this many rows, or ranges of paths for their graphs. */
#define LINES_PER_TURN 256
#define RANGES_PER_TURN 2048
#define LEVEL_INDENT 3
#define GAP "  "
#define TIP "Tip: `perfsym doctor` says why frames have no name, and how to mend that"

struct report_printer {
	const struct report *report;
	const struct report_table *table;
	const struct columns *columns;
	const char *gap; /* between columns */
	struct buffer *out;
};

static size_t width_of(const struct report_printer *printer, const struct column *column)
{
	return column_width(printer->report, printer->table, column);
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define for_each_shown(column, printer)                                                \
	for (const struct column *column = (printer)->columns->items;                  \
	     column < (printer)->columns->items + (printer)->columns->count; column++) \
		if (!column->hidden)
/* NOLINTEND(bugprone-macro-parentheses) */

static void print_flat_headings(struct report_printer *printer)
{
	struct buffer *out = printer->out;
	const char *gap = "# ";

	for_each_shown(column, printer)
	{
		buffer_string(out, gap);
		write_heading(printer->report, printer->table, column, out);
		gap = printer->gap;
	}
	buffer_char(out, '\n');
	if (printer->report->options->separator)
		return;
	gap = "# ";
	for_each_shown(column, printer)
	{
		buffer_string(out, gap);
		buffer_repeat(out, '.', width_of(printer, column));
		gap = GAP;
	}
	buffer_string(out, "\n#\n");
}

static void print_flat_row(struct report_printer *printer, const struct row *row)
{
	const struct column *last = &printer->columns->items[printer->columns->count - 1];
	const char *gap = printer->report->options->separator ? "" : GAP;

	for_each_shown(column, printer)
	{
		buffer_string(printer->out, gap);
		write_cell(printer->report, printer->table, column, row, column == last,
			   printer->out);
		gap = printer->gap;
	}
	buffer_char(printer->out, '\n');
}

/* The room in which the figures of a hierarchy move right, level by level. */
static size_t level_room(const struct report_printer *printer)
{
	const struct report *report = printer->report;

	return report->options->separator ? 0 : (report->layout->level_count - 1) * LEVEL_INDENT;
}

/* Writes them as "Command / Shared Object+Symbol", and returns the width of the widest level. */
static size_t print_level_names(struct report_printer *printer)
{
	struct buffer *out = printer->out;
	size_t start = out->size, widest = 0;

	for (unsigned int level = 0; level < printer->report->layout->level_count; level++) {
		size_t width = level * LEVEL_INDENT;
		bool first = true;

		for_each_shown(column, printer)
		{
			if (!column->key || column->level != level)
				continue;
			buffer_string(out, !first ? "+" : level ? " / " : "");
			buffer_string(out, column->header + strspn(column->header, " "));
			width += !first + width_of(printer, column);
			first = false;
		}
		widest = MAX(widest, width);
	}
	return MAX(widest, out->size - start);
}

static void print_hierarchy_headings(struct report_printer *printer)
{
	struct buffer *out = printer->out;
	const char *separator = printer->report->options->separator, *gap = "";

	buffer_string(out, "# ");
	buffer_repeat(out, ' ', level_room(printer));
	for_each_shown(column, printer)
	{
		if (!column->figure)
			continue;
		write_heading(printer->report, printer->table, column, out);
		buffer_string(out, printer->gap);
	}

	size_t names_width = print_level_names(printer);

	buffer_string(out, "\n# ");
	buffer_repeat(out, '.', level_room(printer));
	for_each_shown(column, printer)
	{
		if (!column->figure)
			continue;
		buffer_string(out, gap);
		buffer_repeat(out, '.', width_of(printer, column));
		gap = separator ?: "..";
	}
	buffer_string(out, printer->gap);
	buffer_repeat(out, '.', names_width);
	buffer_string(out, "\n#\n");
}

static void drop_leading_spaces(struct buffer *out, size_t start)
{
	size_t first = start;

	while (first < out->size && out->data[first] == ' ')
		first++;
	if (first > start)
		memmove(out->data + start, out->data + first, out->size - first);
	out->size -= first - start;
}

static void print_hierarchy_row(struct report_printer *printer, const struct row *row)
{
	const struct report *report = printer->report;
	const char *gap = report->options->separator ? "" : GAP;
	struct buffer *out = printer->out;

	buffer_repeat(out, ' ', row->level * LEVEL_INDENT);
	for_each_shown(column, printer)
	{
		if (!column->figure)
			continue;
		buffer_string(out, gap);
		write_cell(report, printer->table, column, row, false, out);
		gap = printer->gap;
	}
	buffer_repeat(out, ' ', level_room(printer));
	for_each_shown(column, printer)
	{
		if (!column->key || column->level != row->level)
			continue;
		buffer_string(out, printer->gap);

		size_t start = out->size;

		write_cell(report, printer->table, column, row, true, out);
		drop_leading_spaces(out, start);
	}
	buffer_char(out, '\n');
}

static void print_no_entry(struct report_printer *printer, const struct row *parent)
{
	const struct report_options *options = printer->report->options;
	size_t indent = strlen(GAP);

	for_each_shown(column, printer)
	{
		if (column->figure)
			indent += strlen(GAP) + width_of(printer, column);
	}
	if (!options->separator)
		indent += level_room(printer) + (parent->level + 1) * LEVEL_INDENT;
	buffer_repeat(printer->out, ' ', indent);
	buffer_printf(printer->out, "no entry >= %.2f%%\n", options->percent_limit);
}

/* A row, or the note that all rows under it are below the limit. */
struct table_line {
	const struct row *row;
	bool is_note;
};

struct table_body {
	const struct report_printer *printer;
	VECTOR(struct table_line) lines;
	VECTOR(size_t) turn_ends;
	VECTOR(struct graph_printer *) graph_printers; /* by thread */
};

static void table_body_deinit(struct table_body *body)
{
	vector_for_each(graphs, &body->graph_printers) {
		if (*graphs)
			graph_printer_deinit(*graphs);
		free(*graphs);
	}
	vector_deinit(&body->graph_printers);
	vector_deinit(&body->lines);
	vector_deinit(&body->turn_ends);
}

static struct error *list_lines(struct table_body *body, const rows *level)
{
	vector_for_each(row, level) {
		if (!row_reaches_limit(body->printer->report, body->printer->table, *row))
			continue;
		TRY_ALLOC(vector_push(&body->lines, (struct table_line){ *row, false }));

		size_t count = body->lines.count;

		TRY(list_lines(body, &(*row)->children));
		if ((*row)->children.count && body->lines.count == count)
			TRY_ALLOC(vector_push(&body->lines, (struct table_line){ *row, true }));
	}
	return NULL;
}

static struct error *cut_turns(struct table_body *body)
{
	for (size_t end = 1, lines = 0, ranges = 0; end <= body->lines.count; end++) {
		const struct group *group = body->lines.items[end - 1].row->group;

		ranges += group->ranges.count + group->longest_path;
		if (++lines == LINES_PER_TURN || ranges >= RANGES_PER_TURN ||
		    end == body->lines.count) {
			TRY_ALLOC(vector_push(&body->turn_ends, end));
			lines = ranges = 0;
		}
	}
	return NULL;
}

static struct error *print_lines(void *context, size_t turn, size_t thread,
				 struct output_stream *stream)
{
	const struct table_body *body = context;
	struct graph_printer **graphs = &body->graph_printers.items[thread];
	struct report_printer printer = *body->printer;
	const struct report *report = printer.report;
	size_t first = turn ? body->turn_ends.items[turn - 1] : 0;

	if (!*graphs)
		TRY_ALLOC(*graphs = calloc(1, sizeof(**graphs)));
	(*graphs)->report = report;
	(*graphs)->stream = stream;
	printer.out = &stream->text;
	for (size_t i = first; i < body->turn_ends.items[turn]; i++) {
		const struct row *row = body->lines.items[i].row;

		if (body->lines.items[i].is_note)
			print_no_entry(&printer, row);
		else if (report->options->hierarchy)
			print_hierarchy_row(&printer, row);
		else
			print_flat_row(&printer, row);
		if (report->layout->call_graphs && !row->children.count)
			TRY(print_graph(*graphs, printer.table, row));
	}
	return NULL;
}

static struct error *print_rows(const struct report_printer *printer, struct output_stream *stream)
{
	const struct report *report = printer->report;
	CLEANUP(table_body_deinit) struct table_body body = { .printer = printer };

	TRY(list_lines(&body, &printer->table->rows));
	TRY(cut_turns(&body));
	TRY_ALLOC(vector_extend(&body.graph_printers, report->jobs));
	return write_in_order(stream, body.turn_ends.count, report->jobs, print_lines, &body);
}

static void write_rounded_count(struct buffer *out, u64 count)
{
	const double thousand = 1000;
	double value = (double)count;
	const char *unit = " KMG";

	for (; unit[1] && value > thousand; unit++)
		value /= thousand;
	buffer_printf(out, "%" PRIu64 "%c", (u64)value, *unit);
}

static void print_title(struct report_printer *printer, const char *time_spans)
{
	const struct report_options *options = printer->report->options;
	const struct report_table *table = printer->table;
	struct totals totals = table_totals(printer->report, table);
	bool several = table->members.count > 1 || table->members.items[0].event->group_size > 1;
	struct buffer *out = printer->out;

	buffer_string(out, "# Samples: ");
	write_rounded_count(out, totals.samples);
	buffer_string(out, several ? " of events '" : " of event '");
	write_table_name(printer->report, table, out);
	buffer_char(out, '\'');
	if (time_spans)
		buffer_printf(out, " (time slices: %s)", time_spans);
	if (options->by_memory_cost)
		buffer_printf(out, "\n# Total weight : %" PRIu64 "\n# Sort order   : %s\n#\n",
			      totals.period, options->sort ?: DEFAULT_MEMORY_SORT);
	else
		buffer_printf(out, "\n# Event count (approx.): %" PRIu64 "\n#\n", totals.period);
}

static bool shows_table(const struct report *report, const struct report_table *table)
{
	vector_for_each(member, &table->members) {
		if (report_shows_member(report, member))
			return true;
	}
	return false;
}

static struct error *print_table(struct report_printer *printer, const struct session *session,
				 struct output_stream *stream)
{
	const struct report_options *options = printer->report->options;

	if (!options->quiet) {
		print_title(printer, session->options.filter.time);
		if (options->hierarchy)
			print_hierarchy_headings(printer);
		else
			print_flat_headings(printer);
	}
	TRY(print_rows(printer, stream));
	buffer_string(printer->out, "\n\n");
	return NULL;
}

void report_print_constants(const struct report_layout *layout, struct buffer *out)
{
	for (size_t i = 0; i < layout->shown.count; i++) {
		const struct column *column = &layout->shown.items[i];

		if (!column->only_value)
			continue;
		buffer_printf(out, "# %s: ", column->key->name);
		buffer_printable(out, column->only_value);
		buffer_char(out, '\n');
	}
}

static struct error *print_tables(const struct report *report, const struct session *session,
				  struct output_stream *stream)
{
	struct report_printer printer = {
		.report = report,
		.columns = &report->layout->shown,
		.gap = report->options->separator ?: GAP,
		.out = &stream->text,
	};

	if (!report->options->quiet)
		buffer_printf(printer.out, "#\n# Total Lost Samples: %" PRIu64 "\n#\n",
			      session->tally.lost_samples);
	vector_for_each(table, &report->tables) {
		printer.table = table;
		if (shows_table(report, table))
			TRY(print_table(&printer, session, stream));
	}
	if (!report->options->quiet)
		buffer_string(printer.out, "#\n# (" TIP ")\n#\n");
	if (report->layout->branches)
		print_branch_statistics(report, session->recording->environment.arch, printer.out);
	return NULL;
}

struct error *report_print(const struct report *report, const struct session *session,
			   struct sink sink)
{
	struct output_stream stream = { .sink = sink };
	struct error *error = print_tables(report, session, &stream);

	return error_first(error, output_stream_finish(&stream));
}
