#include "views/diff.h"

#include <math.h>

#include "base/columns.h"
#include "profile/group.h"

#define SIDES 2
#define WIDEST_OBJECT ((size_t)24)

struct row {
	const struct profile_function *function;
	u64 self[SIDES], total[SIDES];
	double self_change, total_change;
};

struct comparison {
	VECTOR(struct row) rows;
	u64 weight[SIDES], samples[SIDES];
};

/* An inlined function counts as the one that holds it. */
static size_t write_function_key(const void *context, struct stack_frame frame,
				 UNUSED unsigned int level, u64 *key)
{
	const struct profile *profile = context;

	*key = profile->frames.items[frame.frame].function;
	return frame.frame == location_outer_frame(frame_location(profile, frame.frame));
}

static struct error *group_by_function(struct comparison *comparison, const struct drawing *drawing,
				       struct groups *groups)
{
	const struct profile *profile = drawing->profile;
	CLEANUP(paths_deinit) struct paths paths = { .profile = profile, .jobs = drawing->jobs };
	AUTO_FREE VECTOR(u32) sides = {};

	vector_for_each(labels, &profile->labels)
		TRY_ALLOC(vector_push(&sides, labels->input));
	for (u32 stack = 0; stack < profile->stacks.count; stack++) {
		const struct profile_labels *labels = stack_labels(profile, stack);

		if (labels->event != drawing->event)
			continue;
		comparison->weight[labels->input] += stack_value(profile, stack, drawing->weight);
		comparison->samples[labels->input] += stack_value(profile, stack, PROFILE_SAMPLES);
		TRY_ALLOC(vector_push(&paths.list, (struct path){ .stack = stack }));
	}
	TRY(paths_expand(&paths));
	return profile_group(&(struct grouping){ .paths = &paths,
						 .weight = drawing->weight,
						 .totals = true,
						 .self_from_chain = true,
						 .series = sides.items,
						 .series_count = SIDES,
						 .key = write_function_key,
						 .context = profile },
			     groups);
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
	const struct profile *profile = drawing->profile;
	const u64 *weight = comparison->weight;

	buffer_printf(out, "# Event '%s'\n", profile->events.items[drawing->event].name);
	for (int side = 0; side < SIDES; side++) {
		buffer_printf(out, "# %s: %s, %" PRIu64 " samples", side ? "New" : "Old",
			      profile->inputs.items[side].path, comparison->samples[side]);
		if (drawing->weight != PROFILE_SAMPLES)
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
	CLEANUP(groups_deinit) struct groups groups = {};

	TRY(group_by_function(comparison, drawing, &groups));
	for (size_t i = 0; i < groups.list.count; i++) {
		const struct group_sums *sums = group_sums(&groups, i);
		struct row row = {
			.function =
				frame_function(drawing->profile, groups.list.items[i].first.frame),
			.self = { sums[0].self, sums[1].self },
			.total = { sums[0].total, sums[1].total },
		};
		double old_total = percent(comparison, row.total, 0),
		       new_total = percent(comparison, row.total, 1);

		row.self_change =
			percent(comparison, row.self, 1) - percent(comparison, row.self, 0);
		row.total_change = new_total - old_total;
		if (fmax(old_total, new_total) >= drawing->percent_limit)
			TRY_ALLOC(vector_push(&comparison->rows, row));
	}
	vector_sort(&comparison->rows, compare_rows);
	return NULL;
}

struct error *diff_table(const struct drawing *drawing, struct output_stream *stream)
{
	AUTO_FREE struct comparison comparison = {};
	size_t object_width = strlen("Object");

	TRY(compare(&comparison, drawing));
	vector_for_each(row, &comparison.rows)
		object_width =
			MAX(object_width, MIN(string_columns(object_of(row)), WIDEST_OBJECT));
	print_heading(&comparison, drawing, (int)object_width, &stream->text);
	vector_for_each(row, &comparison.rows) {
		print_shares(&comparison, row->self, row->self_change, &stream->text);
		print_shares(&comparison, row->total, row->total_change, &stream->text);
		buffer_string(&stream->text, "  ");

		size_t start = stream->text.size;

		buffer_string(&stream->text, object_of(row));
		cell_pad(&stream->text, start, -(int)object_width);
		buffer_printf(&stream->text, "  %s\n", row->function->name);
		output_stream_drain(stream);
	}
	return NULL;
}
