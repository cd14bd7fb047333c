/* perf's layout of a comparison: the baseline's shares, and a column for each other recording. */
#include <math.h>
#include <stdio.h>

#include "base/columns.h"
#include "views/diff.h"
#include "views/diff_blocks.h"
#include "views/units.h"

#define LONGEST_HEADING 48

static const struct {
	const char *heading;
	size_t width;
} computations[] = {
	[COMPUTE_DELTA_ABS] = { "Delta Abs", 7 },
	[COMPUTE_DELTA] = { "Delta", 7 },
	[COMPUTE_RATIO] = { "Ratio", 14 },
	[COMPUTE_WEIGHTED] = { "Weighted diff", 14 },
	[COMPUTE_CYCLES] = { "[Program Block Range] Cycles Diff", 70 },
};

struct input_row {
	const struct profile_function *function;
	const struct group_sums *sums; /* by input */
	double rank;
	const struct block *block; /* while one is printed */
};

struct input_column {
	char heading[LONGEST_HEADING];
	size_t width;
	u64 total;
};

struct input_comparison {
	const struct computation *computation;
	VECTOR(struct input_column) columns; /* by input */
	VECTOR(struct input_row) rows;
	struct groups groups;
	struct blocks blocks;
	size_t object_width, name_width;
};

static void comparison_deinit(struct input_comparison *comparison)
{
	vector_deinit(&comparison->columns);
	vector_deinit(&comparison->rows);
	blocks_deinit(&comparison->blocks);
	groups_deinit(&comparison->groups);
}

static double share_of(const struct input_comparison *comparison, const struct input_row *row,
		       size_t input)
{
	return percent_of(row->sums[input].self, comparison->columns.items[input].total);
}

/* NAN where there is nothing to compare. */
static double compute(const struct input_comparison *comparison, const struct input_row *row,
		      size_t input)
{
	const struct computation *computation = comparison->computation;
	double old = (double)row->sums[0].self, new = (double)row->sums[input].self;

	if (computation->kind == COMPUTE_CYCLES)
		return old;
	if (computation->kind == COMPUTE_RATIO)
		return old > 0 ? new / old : NAN;
	if (computation->kind == COMPUTE_WEIGHTED)
		return new *(double)computation->weights[1] - old *(double)computation->weights[0];
	return share_of(comparison, row, input) - share_of(comparison, row, 0);
}

static int compare_rows(const void *left, const void *right)
{
	const struct input_row *a = left, *b = right;

	return COMPARE(b->rank, a->rank)			    ?:
		       COMPARE(b->sums->self, a->sums->self)	    ?:
		       strcmp(a->function->name, b->function->name) ?:
		       COMPARE(a->function, b->function);
}

static struct error *add_rows(struct input_comparison *comparison, const struct drawing *drawing)
{
	size_t inputs = drawing->profile->inputs.count;

	for (size_t i = 0; i < comparison->groups.list.count; i++) {
		struct input_row row = { frame_function(
						 drawing->profile,
						 comparison->groups.list.items[i].first.frame),
					 group_sums(&comparison->groups, i) };
		double largest = 0, change = compute(comparison, &row, 1);

		for (size_t input = 0; input < inputs; input++)
			largest = fmax(largest, share_of(comparison, &row, input));
		if (largest <= 0 || largest < drawing->percent_limit)
			continue;
		row.rank = comparison->computation->kind == COMPUTE_DELTA_ABS ? fabs(change) :
			   isnan(change)				      ? -INFINITY :
										change;
		comparison->object_width = MAX(comparison->object_width,
					       string_columns(diff_object_name(row.function)));
		comparison->name_width = MAX(comparison->name_width,
					     string_columns(row.function->name) + strlen("[.] "));
		TRY_ALLOC(vector_push(&comparison->rows, row));
	}
	vector_sort(&comparison->rows, compare_rows);
	return NULL;
}

static struct error *add_columns(struct input_comparison *comparison, size_t inputs)
{
	TRY_ALLOC(vector_extend(&comparison->columns, inputs));
	for (size_t input = 0; input < inputs; input++) {
		struct input_column *column = &comparison->columns.items[input];
		const char *heading =
			input ? computations[comparison->computation->kind].heading : "Baseline";

		if (inputs > 2)
			snprintf(column->heading, sizeof(column->heading), "%s/%u", heading,
				 (u32)input);
		else
			snprintf(column->heading, sizeof(column->heading), "%s", heading);
		column->width = MAX(strlen(column->heading),
				    input ? computations[comparison->computation->kind].width : 0);
		for (size_t i = 0; i < comparison->groups.list.count; i++)
			column->total += group_sums(&comparison->groups, i)[input].self;
	}
	return NULL;
}

static void print_heading(const struct input_comparison *comparison, const struct drawing *drawing,
			  struct buffer *out)
{
	const struct profile *profile = drawing->profile;

	buffer_printf(out, "# Event '%s'\n#\n", profile->events.items[drawing->event].name);
	if (profile->inputs.count > 2) {
		buffer_string(out, "# Data files:\n");
		for (size_t i = 0; i < profile->inputs.count; i++)
			buffer_printf(out, "#  [%zu] %s %s\n", i, profile->inputs.items[i].path,
				      i ? "" : "(Baseline)");
		buffer_string(out, "#\n");
	}
	buffer_string(out, "# ");
	vector_for_each(column, &comparison->columns)
		buffer_printf(out, "%*s  ", (int)column->width, column->heading);
	buffer_printf(out, "%-*s  %-*s\n# ", (int)comparison->object_width, "Shared Object",
		      (int)comparison->name_width, "Symbol");
	vector_for_each(column, &comparison->columns) {
		buffer_repeat(out, '.', column->width);
		buffer_string(out, "  ");
	}
	buffer_repeat(out, '.', comparison->object_width);
	buffer_string(out, "  ");
	buffer_repeat(out, '.', comparison->name_width);
	buffer_string(out, "\n#\n");
}

static void print_cell(const struct input_comparison *comparison, const struct input_row *row,
		       size_t input, struct buffer *out)
{
	double value = compute(comparison, row, input);
	s64 cycles;

	if (input && row->block) {
		if (block_change(&comparison->blocks, row->block, input, &cycles)) {
			block_write_range(&comparison->blocks, row->block, out);
			buffer_printf(out, " %4" PRId64, cycles);
		}
		return;
	}
	if (!row->sums[input].self)
		return;
	if (!input)
		buffer_printf(out, "%.2f%%", share_of(comparison, row, 0));
	else if (isnan(value))
		buffer_string(out, "N/A");
	else if (comparison->computation->kind == COMPUTE_RATIO)
		buffer_printf(out, "%.6f", value);
	else if (comparison->computation->kind == COMPUTE_WEIGHTED)
		buffer_printf(out, "%.0f", value);
	else
		buffer_printf(out, "%+.2f%%", value);
}

static void print_row(const struct input_comparison *comparison, const struct input_row *row,
		      struct buffer *out)
{
	size_t start;

	for (size_t input = 0; input < comparison->columns.count; input++) {
		buffer_string(out, "  ");
		start = out->size;
		print_cell(comparison, row, input, out);
		cell_pad(out, start, (int)comparison->columns.items[input].width);
	}
	buffer_string(out, "  ");
	start = out->size;
	buffer_string(out, diff_object_name(row->function));
	cell_pad(out, start, -(int)comparison->object_width);
	buffer_printf(out, "  [%c] %s\n", row->function->kind == FUNCTION_KERNEL ? 'k' : '.',
		      row->function->name);
}

static void print_blocks(const struct input_comparison *comparison, struct input_row row,
			 struct buffer *out)
{
	const struct blocks *blocks = &comparison->blocks;

	for (size_t i = blocks_find(blocks, row.function->name); i < blocks->list.count; i++) {
		bool is_paired = false;

		row.block = &blocks->list.items[i];
		if (strcmp(row.block->function, row.function->name) != 0)
			break;
		for (size_t input = 1; input < comparison->columns.count; input++)
			is_paired |= block_change(blocks, row.block, input, &(s64){ 0 });
		if (is_paired)
			print_row(comparison, &row, out);
	}
}

static struct error *add_blocks(struct input_comparison *comparison, const struct drawing *drawing)
{
	TRY(blocks_init(&comparison->blocks, comparison->computation->branches,
			drawing->profile->events.items[drawing->event].name));
	if (!comparison->blocks.list.count)
		return error_create(
			ERROR_UNSUPPORTED,
			"%s has no cycles for named code; that takes record -b, on a CPU "
			"that times its branches",
			drawing->profile->inputs.items[0].path);
	return NULL;
}

struct error *diff_columns(const struct drawing *drawing, struct output_stream *stream)
{
	CLEANUP(comparison_deinit)
	struct input_comparison comparison = { .computation = drawing->computation,
					       .object_width = strlen("Shared Object"),
					       .name_width = strlen("Symbol") };

	TRY(diff_group(drawing, &comparison.groups));
	TRY(add_columns(&comparison, drawing->profile->inputs.count));
	TRY(add_rows(&comparison, drawing));
	if (drawing->computation->kind == COMPUTE_CYCLES)
		TRY(add_blocks(&comparison, drawing));
	print_heading(&comparison, drawing, &stream->text);
	vector_for_each(row, &comparison.rows) {
		if (drawing->computation->kind == COMPUTE_CYCLES)
			print_blocks(&comparison, *row, &stream->text);
		else
			print_row(&comparison, row, &stream->text);
		output_stream_drain(stream);
	}
	return NULL;
}
