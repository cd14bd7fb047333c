#include "views/report/print_graph.h"

#include <math.h>

#include "views/report/cells.h"
#include "views/report/merge_sort.h"

#define GRAPH_MARGIN 12
#define BRANCH_WIDTH 10
#define FLAT_VALUE_MARGIN 11
#define FLAT_FRAME_MARGIN 16
#define EXTREME_MEAN_DEPTH 1024
#define BEARABLE_LINES 10000000
#define LEAST_DEPTH 4

static const struct call_graph_options *options_of(const struct graph_printer *printer)
{
	return &printer->report->options->graph;
}

static void write_label(const struct graph_printer *printer, u32 node)
{
	struct buffer *out = &printer->stream->text;
	size_t start = out->size;

	call_tree_write_label(&printer->tree, &printer->tree.nodes.items[node], options_of(printer),
			      out);
	protect_label(out, start, printer->report->options->separator);
}

static struct call_node node_at(const struct graph_printer *printer, u32 number)
{
	return printer->tree.nodes.items[number];
}

static bool shows_paths(const struct graph_printer *printer)
{
	return options_of(printer)->style == GRAPH_FLAT ||
	       options_of(printer)->style == GRAPH_FOLDED;
}

/* A fractal graph's threshold is relative to each fork. */
static struct error *expand(struct graph_printer *printer, u32 node)
{
	return call_tree_expand(
		&printer->tree, node, !shows_paths(printer),
		options_of(printer)->style == GRAPH_FRACTAL ? 0 : printer->least_period);
}

static void write_value(const struct graph_printer *printer, struct totals value, u64 whole)
{
	if (options_of(printer)->value == VALUE_PERCENT)
		buffer_printf(&printer->stream->text, "%.2f%%", percent_of(value.period, whole));
	else
		buffer_decimal(&printer->stream->text,
			       options_of(printer)->value == VALUE_COUNT ? value.samples :
									   value.period,
			       0);
}

static void write_frame_line(const struct graph_printer *printer, u32 node)
{
	write_label(printer, node);
	buffer_char(&printer->stream->text, '\n');
}

static void write_margin(struct graph_printer *printer)
{
	output_stream_drain(printer->stream);
	printer->has_printed = true;
	buffer_append(&printer->stream->text, printer->margin.data, printer->margin.size);
}

static void write_fork(struct graph_printer *printer, bool goes_on, struct totals value, u64 whole)
{
	write_margin(printer);
	buffer_string(&printer->stream->text, goes_on ? "|--" : " --");
	write_value(printer, value, whole);
	buffer_string(&printer->stream->text, "--");
}

/* How many children of an expanded node pass the threshold. They are its first. */
static u32 count_shown(const struct graph_printer *printer, struct call_node node)
{
	const struct call_graph_options *options = options_of(printer);
	double least = (double)printer->least_period;
	u32 count = 0;

	if (options->style == GRAPH_FRACTAL)
		least = ceil((double)(node.all.period - node.own.period) *
			     (options->threshold / 100));
	while (count < node.child_count &&
	       (double)node_at(printer, node.first_child + count).all.period >= least)
		count++;
	return count;
}

/* Counts an expanded node's frame, and says whether the graph ends early there. */
static bool cut_below(struct graph_printer *printer, u32 node)
{
	if (++printer->depth != printer->report->graph_depth || !node_at(printer, node).child_count)
		return false;
	write_margin(printer);
	buffer_string(&printer->stream->text, "[...]\n");
	return true;
}

static struct error *print_branches(struct graph_printer *printer, u32 parent, u64 whole);

/* A branch is a series of frames without a fork, and then the branches of its last. */
static struct error *print_branch(struct graph_printer *printer, u32 node, bool goes_on, u64 whole)
{
	size_t margin_size = printer->margin.size;
	u32 first = node, depth = printer->depth;
	bool is_cut;

	if (printer->stream->failure)
		return NULL;
	write_margin(printer);
	buffer_printf(&printer->stream->text, "|%*s\n", BRANCH_WIDTH, "");
	write_fork(printer, goes_on, node_at(printer, node).all, whole);
	buffer_printf(&printer->margin, "%c%*s", goes_on ? '|' : ' ', BRANCH_WIDTH, "");
	for (;; node = node_at(printer, node).first_child) {
		write_frame_line(printer, node);
		TRY(expand(printer, node));
		is_cut = cut_below(printer, node);
		if (is_cut || !call_node_continues(&printer->tree.nodes.items[node]))
			break;
		write_margin(printer);
	}
	if (options_of(printer)->style == GRAPH_FRACTAL)
		whole = node_at(printer, node).all.period - node_at(printer, node).own.period;
	if (!is_cut)
		TRY(print_branches(printer, node, whole));
	call_tree_prune(&printer->tree, first);
	printer->depth = depth;
	printer->margin.size = margin_size;
	return NULL;
}

/* A fractal graph ends each fork with what the threshold has left out. */
static struct error *print_branches(struct graph_printer *printer, u32 parent, u64 whole)
{
	const struct call_graph_options *options = options_of(printer);
	struct call_node node = node_at(printer, parent);
	struct totals rest = { node.all.samples - node.own.samples, whole };
	bool fractal = options->style == GRAPH_FRACTAL;
	u32 count = count_shown(printer, node);

	for (u32 i = 0; i < count && (!options->print_limit || i < options->print_limit); i++) {
		struct totals taken = node_at(printer, node.first_child + i).all;

		rest.period -= taken.period;
		rest.samples -= taken.samples;
		TRY(print_branch(printer, node.first_child + i,
				 i + 1 < count || (fractal && rest.period), whole));
	}
	if (fractal && rest.period && rest.period != whole &&
	    (rest.samples || options->value != VALUE_COUNT)) {
		write_fork(printer, false, rest, whole);
		buffer_string(&printer->stream->text, "[...]\n");
	}
	return NULL;
}

/* The frames that all of a row's samples share need no percentage. Moves *node to the last. */
static struct error *print_trunk(struct graph_printer *printer, u32 *node, bool *is_cut)
{
	unsigned int limit = options_of(printer)->print_limit, printed = 0;
	bool skips = printer->report->layout->graphs_skip_first;

	do {
		*node = node_at(printer, *node).first_child;
		TRY(expand(printer, *node));
		if (skips || (limit && printed == limit)) {
			skips = false;
			continue;
		}
		write_margin(printer);
		if (printed++ == 0) {
			buffer_string(&printer->stream->text, "|\n");
			write_margin(printer);
			buffer_string(&printer->stream->text, "---");
			buffer_string(&printer->margin, "   ");
		}
		write_frame_line(printer, *node);
		*is_cut = cut_below(printer, *node);
	} while (!*is_cut && call_node_continues(&printer->tree.nodes.items[*node]));
	return NULL;
}

static struct error *print_tree(struct graph_printer *printer, u64 weight, u64 total)
{
	u32 node = CALL_TREE_ROOT;
	bool is_cut = false;

	printer->has_printed = false;
	printer->depth = 0;
	printer->margin.size = 0;
	buffer_repeat(&printer->margin, ' ', GRAPH_MARGIN);
	TRY(expand(printer, node));

	struct call_node root = node_at(printer, node);

	if (count_shown(printer, root) == 1 &&
	    node_at(printer, root.first_child).all.period == weight)
		TRY(print_trunk(printer, &node, &is_cut));
	if (!is_cut)
		TRY(print_branches(printer, node,
				   options_of(printer)->style == GRAPH_FRACTAL ? weight : total));
	if (printer->has_printed)
		buffer_char(&printer->stream->text, '\n');
	return buffer_check(&printer->margin);
}

/* Lists the nodes where enough paths end, each after those below it. */
static struct error *find_ends(struct graph_printer *printer, u32 number)
{
	for (;; number = node_at(printer, number).first_child) {
		TRY(expand(printer, number));
		if (!call_node_continues(&printer->tree.nodes.items[number]))
			break;
	}

	struct call_node node = node_at(printer, number);

	for (u32 i = node.first_child; i < node.first_child + node.child_count; i++) {
		if (node_at(printer, i).all.period >= printer->least_period)
			TRY(find_ends(printer, i));
	}
	if (node.own.period && node.own.period >= printer->least_period)
		TRY_ALLOC(vector_push(&printer->ends, number));
	return NULL;
}

static int compare_ends(const void *a, const void *b, const void *printer)
{
	return COMPARE(node_at(printer, *(const u32 *)b).own.period,
		       node_at(printer, *(const u32 *)a).own.period);
}

static struct error *print_path(struct graph_printer *printer, u32 end, u64 total)
{
	bool folded = options_of(printer)->style == GRAPH_FOLDED;
	const char *separator = printer->report->options->separator ?: ";";
	struct buffer *out = &printer->stream->text;

	printer->path.count = 0;
	for (u32 node = end; node != CALL_TREE_ROOT; node = node_at(printer, node).parent)
		TRY_ALLOC(vector_push(&printer->path, node));
	buffer_repeat(out, ' ', folded ? 0 : FLAT_VALUE_MARGIN);
	write_value(printer, folded ? node_at(printer, end).own : node_at(printer, end).all, total);
	buffer_char(out, folded ? ' ' : '\n');
	for (size_t i = printer->path.count; i--;) {
		buffer_repeat(out, ' ', folded ? 0 : FLAT_FRAME_MARGIN);

		size_t start = out->size;

		write_label(printer, printer->path.items[i]);
		if (folded)
			replace_separator(out, start, separator);
		buffer_string(out, !folded ? "\n" : i ? separator : "");
	}
	buffer_char(out, '\n');
	output_stream_drain(printer->stream);
	return NULL;
}

static struct error *print_paths(struct graph_printer *printer, u64 total)
{
	unsigned int limit = options_of(printer)->print_limit;

	printer->ends.count = 0;
	TRY(find_ends(printer, CALL_TREE_ROOT));
	TRY_ALLOC(merge_sort(printer->ends.items, printer->ends.count, sizeof(u32), compare_ends,
			     printer));
	for (size_t i = 0; i < printer->ends.count && (!limit || i < limit); i++)
		TRY(print_path(printer, printer->ends.items[i], total));
	return NULL;
}

static u64 least_period(const struct report *report, const struct report_table *table)
{
	double least = (double)report_totals(report, table->members.items).period *
		       (report->options->graph.threshold / 100);

	return least < (double)UINT64_MAX ? (u64)least : UINT64_MAX;
}

struct error *print_graph(struct graph_printer *printer, const struct report_table *table,
			  const struct row *row)
{
	const struct report *report = printer->report;
	const struct call_graph_options *options = options_of(printer);
	const struct member *leader = table->members.items;
	u64 weight = row_weight(report, row);

	printer->least_period = least_period(report, table);
	if (!row->group->ranges.count ||
	    (options->style != GRAPH_FRACTAL && weight < printer->least_period))
		return NULL;
	TRY(call_tree_reset(&printer->tree, report->frames, &report->paths,
			    row->group->ranges.items, row->group->ranges.count));
	if (shows_paths(printer))
		return print_paths(printer, leader->all.period);
	return print_tree(printer, weight, leader->all.period);
}

/* At most: each branch has a path of its own, and enough weight to pass the threshold. */
static u64 count_branches(const struct report *report, const struct report_table *table,
			  const rows *level)
{
	u64 least = MAX(least_period(report, table), 1), count = 0;

	vector_for_each(row, level) {
		if (!row_reaches_limit(report, table, *row))
			continue;
		count += (*row)->children.count ?
				 count_branches(report, table, &(*row)->children) :
				 MIN(row_weight(report, *row) / least, report->paths.list.count);
	}
	return count;
}

u32 graph_bearable_depth(const struct report *report)
{
	u64 frames = 0, branches = 1;
	u32 longest = 0;

	if (!report->layout->call_graphs || shows_paths(&(struct graph_printer){ report }))
		return 0;
	vector_for_each(path, &report->paths.list) {
		frames += path->length;
		longest = MAX(longest, path->length);
	}
	if (frames <= EXTREME_MEAN_DEPTH * report->paths.list.count)
		return 0;
	vector_for_each(table, &report->tables)
		branches += count_branches(report, table, &table->rows);

	u32 depth = MAX(BEARABLE_LINES / branches, LEAST_DEPTH);

	return depth < longest ? depth : 0;
}

void graph_printer_deinit(struct graph_printer *printer)
{
	call_tree_deinit(&printer->tree);
	buffer_deinit(&printer->margin);
	vector_deinit(&printer->ends);
	vector_deinit(&printer->path);
}
