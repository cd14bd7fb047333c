#include "views/diff.h"

#include <math.h>

#include "base/columns.h"
#include "views/units.h"

#define SIDES 2
#define WIDEST_OBJECT ((size_t)24)

/* A figure in the old and the new recording. */
struct figure_change {
	u64 weight[SIDES];
	double shown[SIDES]; /* as a percentage, or in the unit of an absolute comparison */
	double difference;
	bool is_noise;
};

struct diff_row {
	const struct profile_function *function;
	struct figure_change self, total;
};

struct comparison {
	VECTOR(struct diff_row) rows;
	u64 weight[SIDES], samples[SIDES];
	double dispersion[SIDES];
	bool absolute, in_milliseconds;
};

/* An inlined function counts as the one that holds it. */
static size_t write_function_key(const void *context, struct stack_frame frame,
				 UNUSED unsigned int level, u64 *key)
{
	const struct profile *profile = context;

	*key = profile->frames.items[frame.frame].function;
	return frame.frame == location_outer_frame(frame_location(profile, frame.frame));
}

/* A wait is timed, and its length says nothing of how fine the sampling is. */
double diff_dispersion(const struct drawing *drawing, u32 event, u32 input)
{
	const struct profile *profile = drawing->profile;
	double sum = 0, variance = 0;

	for (u32 stack = 0; stack < profile->stacks.count; stack++) {
		const struct profile_labels *labels = stack_labels(profile, stack);
		double weight = (double)stack_value(profile, stack, drawing->weight);

		if (labels->event != event || labels->input != input ||
		    stack_value(profile, stack, PROFILE_OFF_CPU))
			continue;
		sum += weight;
		variance += weight * weight /
			    (double)(stack_value(profile, stack, PROFILE_SAMPLES) ?: 1);
	}
	return sum > 0 ? variance / sum : 0;
}

static void count_stacks(struct comparison *comparison, const struct drawing *drawing)
{
	const struct profile *profile = drawing->profile;

	for (u32 stack = 0; stack < profile->stacks.count; stack++) {
		const struct profile_labels *labels = stack_labels(profile, stack);

		if (labels->event != drawing->event)
			continue;
		comparison->weight[labels->input] += stack_value(profile, stack, drawing->weight);
		comparison->samples[labels->input] += stack_value(profile, stack, PROFILE_SAMPLES);
	}
	for (u32 side = 0; side < SIDES; side++)
		comparison->dispersion[side] = diff_dispersion(drawing, drawing->event, side);
}

struct error *diff_group(const struct drawing *drawing, struct groups *groups)
{
	const struct profile *profile = drawing->profile;
	CLEANUP(paths_deinit) struct paths paths = { .profile = profile, .jobs = drawing->jobs };
	AUTO_FREE VECTOR(u32) sides = {};

	vector_for_each(labels, &profile->labels)
		TRY_ALLOC(vector_push(&sides, labels->input));
	for (u32 stack = 0; stack < profile->stacks.count; stack++) {
		if (stack_labels(profile, stack)->event == drawing->event)
			TRY_ALLOC(vector_push(&paths.list, (struct path){ .stack = stack }));
	}
	TRY(paths_expand(&paths));
	return profile_group(&(struct grouping){ .paths = &paths,
						 .weight = drawing->weight,
						 .totals = true,
						 .series = sides.items,
						 .series_count = profile->inputs.count,
						 .key = write_function_key,
						 .context = profile },
			     groups);
}

static double percent(const struct comparison *comparison, const u64 weights[SIDES], int side)
{
	return percent_of(weights[side], comparison->weight[side]);
}

/* Samples are taken to arrive independently, so that the variance of a count is the count. */
static struct figure_change measure(const struct comparison *comparison, u64 old, u64 new)
{
	struct figure_change change = { .weight = { old, new } };
	double variance = 0, unit = comparison->in_milliseconds ? NSEC_PER_SEC / 1e3 : 1;

	for (int side = 0; side < SIDES; side++) {
		change.shown[side] = comparison->absolute ?
					     (double)change.weight[side] / unit :
					     percent(comparison, change.weight, side);
		variance += (double)change.weight[side] * comparison->dispersion[side];
	}
	change.difference = change.shown[1] - change.shown[0];
	change.is_noise = comparison->absolute &&
			  fabs((double)new - (double)old) <= DIFF_NOISE_DEVIATIONS * sqrt(variance);
	return change;
}

static int compare_rows(const void *a, const void *b)
{
	const struct diff_row *first = a, *second = b;

	return COMPARE(first->self.is_noise, second->self.is_noise)			      ?:
		       COMPARE(fabs(second->self.difference), fabs(first->self.difference))   ?:
		       COMPARE(fabs(second->total.difference), fabs(first->total.difference)) ?:
		       strcmp(first->function->name, second->function->name)		      ?:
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
	if (comparison->absolute)
		buffer_printf(
			out,
			"# In %s; ~ marks a change that sampling noise explains\n#\n"
			"# ................. Self ..................   ............... Children ................\n"
			"#           Old           New        Change             Old           New        Change ",
			comparison->in_milliseconds	   ? "milliseconds" :
			drawing->weight == PROFILE_SAMPLES ? "samples" :
							     "events");
	else
		buffer_string(out, "#\n# ......... Self ..........  ....... Children ........\n"
				   "#     Old      New   Change      Old      New   Change");
	buffer_printf(out, "  %-*s  Symbol\n#\n", object_width, "Object");
}

static void print_change(const struct comparison *comparison, const struct figure_change *change,
			 struct buffer *out)
{
	int decimals = comparison->in_milliseconds ? 2 : 0;

	if (comparison->absolute)
		buffer_printf(out, "  %13.*f %13.*f %+13.*f%c", decimals, change->shown[0],
			      decimals, change->shown[1], decimals, change->difference,
			      change->is_noise ? '~' : ' ');
	else
		buffer_printf(out, " %7.2f%% %7.2f%% %+7.2f%%", change->shown[0], change->shown[1],
			      change->difference);
}

static struct error *compare(struct comparison *comparison, const struct drawing *drawing)
{
	CLEANUP(groups_deinit) struct groups groups = {};

	count_stacks(comparison, drawing);
	TRY(diff_group(drawing, &groups));
	for (size_t i = 0; i < groups.list.count; i++) {
		const struct group_sums *sums = group_sums(&groups, i);
		struct diff_row row = {
			.function =
				frame_function(drawing->profile, groups.list.items[i].first.frame),
			.self = measure(comparison, sums[0].self, sums[1].self),
			.total = measure(comparison, sums[0].total, sums[1].total),
		};

		if (fmax(percent(comparison, row.total.weight, 0),
			 percent(comparison, row.total.weight, 1)) >= drawing->percent_limit)
			TRY_ALLOC(vector_push(&comparison->rows, row));
	}
	vector_sort(&comparison->rows, compare_rows);
	return NULL;
}

struct error *diff_table(const struct drawing *drawing, struct output_stream *stream)
{
	AUTO_FREE struct comparison comparison = {
		.absolute = drawing->absolute,
		.in_milliseconds =
			drawing->weight != PROFILE_SAMPLES &&
			drawing->profile->events.items[drawing->event].counts_nanoseconds,
	};
	size_t object_width = strlen("Object");

	TRY(compare(&comparison, drawing));
	vector_for_each(row, &comparison.rows)
		object_width =
			MAX(object_width,
			    MIN(string_columns(diff_object_name(row->function)), WIDEST_OBJECT));
	print_heading(&comparison, drawing, (int)object_width, &stream->text);
	vector_for_each(row, &comparison.rows) {
		print_change(&comparison, &row->self, &stream->text);
		print_change(&comparison, &row->total, &stream->text);
		buffer_string(&stream->text, "  ");

		size_t start = stream->text.size;

		buffer_string(&stream->text, diff_object_name(row->function));
		cell_pad(&stream->text, start, -(int)object_width);
		buffer_printf(&stream->text, "  %s\n", row->function->name);
		output_stream_drain(stream);
	}
	return NULL;
}
