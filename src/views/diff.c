#include "views/diff.h"

#include <math.h>

#define SIDES 2
#define WIDEST_OBJECT ((size_t)24)

struct row {
	const struct merged_function *function;
	u64 self[SIDES], total[SIDES];
	const struct merged_stack *counted; /* so that recursion counts once */
	double self_change, total_change;
};

struct comparison {
	VECTOR(struct row) rows; /* by function, until they are sorted */
	u64 weight[SIDES], samples[SIDES];
};

static void add_stack(struct comparison *comparison, const struct drawing *drawing,
		      const struct merged_stack *stack)
{
	u64 weight = measure_of(drawing->measure, stack);

	comparison->weight[stack->input] += weight;
	comparison->samples[stack->input] += stack->samples;
	for (u32 i = 0; i < stack->location_count; i++) {
		const struct merged_location *location =
			&drawing->merged->locations.items[stack->locations[i]];
		struct row *row =
			&comparison->rows.items[location->lines[location->line_count - 1].function];

		if (i == 0)
			row->self[stack->input] += weight;
		if (row->counted != stack)
			row->total[stack->input] += weight;
		row->counted = stack;
	}
}

static double percent(const struct comparison *comparison, const u64 weights[SIDES], int side)
{
	u64 whole = comparison->weight[side];

	return whole ? 100.0 * (double)weights[side] / (double)whole : 0;
}

static int compare_rows(const void *a, const void *b)
{
	const struct row *first = a, *second = b;

	return COMPARE(fabs(second->self_change), fabs(first->self_change))	      ?:
		       COMPARE(fabs(second->total_change), fabs(first->total_change)) ?:
		       strcmp(first->function->name, second->function->name)	      ?:
		       COMPARE(first->function, second->function);
}

static void print_heading(const struct comparison *comparison, const struct drawing *drawing,
			  int object_width, struct buffer *out)
{
	const struct merged_profile *merged = drawing->merged;
	const u64 *weight = comparison->weight;

	buffer_printf(out, "# Event '%s'\n", merged->events.items[drawing->measure.event].name);
	for (int side = 0; side < SIDES; side++) {
		buffer_printf(out, "# %s: %s, %" PRIu64 " samples", side ? "New" : "Old",
			      merged->inputs.items[side].path, comparison->samples[side]);
		if (!drawing->measure.by_samples)
			buffer_printf(out, ", event count %" PRIu64, weight[side]);
		if (side && weight[0])
			buffer_printf(out, " (%+.2f%%)",
				      100.0 * (double)weight[1] / (double)weight[0] - 100);
		buffer_char(out, '\n');
	}
	buffer_printf(out,
		      "#\n# ......... Self ..........  ....... Children ........\n"
		      "#     Old      New   Change      Old      New   Change  %-*s  Symbol\n#\n",
		      object_width, "Object");
}

static void print_shares(const struct comparison *comparison, const u64 weights[SIDES],
			 double change, struct buffer *out)
{
	buffer_printf(out, " %7.2f%% %7.2f%% %+7.2f%%", percent(comparison, weights, 0),
		      percent(comparison, weights, 1), change);
}

static const char *object_of(const struct row *row)
{
	return row->function->object_name ? row->function->object_name : "[unknown]";
}

static struct error *compare(struct comparison *comparison, const struct drawing *drawing)
{
	const struct merged_profile *merged = drawing->merged;
	size_t kept = 0;

	TRY_ALLOC(vector_extend(&comparison->rows, merged->functions.count));
	vector_for_each(stack, &merged->stacks) {
		if (stack->event == drawing->measure.event)
			add_stack(comparison, drawing, stack);
	}
	vector_for_each(row, &comparison->rows) {
		double old_total = percent(comparison, row->total, 0),
		       new_total = percent(comparison, row->total, 1);

		row->function = &merged->functions.items[row - comparison->rows.items];
		row->self_change =
			percent(comparison, row->self, 1) - percent(comparison, row->self, 0);
		row->total_change = new_total - old_total;
		if (row->counted && fmax(old_total, new_total) >= drawing->percent_limit)
			comparison->rows.items[kept++] = *row;
	}
	comparison->rows.count = kept;
	vector_sort(&comparison->rows, compare_rows);
	return NULL;
}

struct error *diff_table(const struct drawing *drawing, struct output_stream *stream)
{
	AUTO_FREE struct comparison comparison = {};
	size_t object_width = strlen("Object");

	TRY(compare(&comparison, drawing));
	vector_for_each(row, &comparison.rows)
		object_width = MAX(object_width, MIN(strlen(object_of(row)), WIDEST_OBJECT));
	print_heading(&comparison, drawing, (int)object_width, &stream->text);
	vector_for_each(row, &comparison.rows) {
		print_shares(&comparison, row->self, row->self_change, &stream->text);
		print_shares(&comparison, row->total, row->total_change, &stream->text);
		buffer_printf(&stream->text, "  %-*s  %s\n", (int)object_width, object_of(row),
			      row->function->name);
		output_stream_drain(stream);
	}
	return NULL;
}
