/* A flame graph as a static picture, with each frame's figures in its tooltip. */
#include <math.h>

#include "profile/prefix_tree.h"
#include "views/flamegraph.h"

#define WIDTH 1200
#define MARGIN 10
#define TOP 36
#define ROW 16
#define CHARACTER_WIDTH 6.7
#define NARROWEST 0.1
#define FEWEST_CHARACTERS 3

/* A frame is fully red or blue when its share has changed by this much of the whole. */
#define FULL_CHANGE 0.05

struct flame_color {
	u16 hue;
	u8 saturation, lightness;
};

static const struct flame_color flame_colors[FUNCTION_KIND_COUNT] = {
	[FUNCTION_USER] = { 42, 90, 66 },  [FUNCTION_KERNEL] = { 12, 85, 70 },
	[FUNCTION_JIT] = { 120, 48, 66 },  [FUNCTION_INLINED] = { 190, 55, 74 },
	[FUNCTION_UNKNOWN] = { 0, 0, 76 }, [FUNCTION_THREAD] = { 250, 40, 82 },
};

struct total {
	u64 weight, samples;
	u64 old_weight;
	u64 left; /* the weight before its next child */
};

struct picture {
	const struct drawing *drawing;
	struct prefix_tree tree;
	VECTOR(struct total) totals; /* by node */
	prefix_visits visits;
	u32 rows;
};

static void picture_deinit(struct picture *picture)
{
	prefix_tree_deinit(&picture->tree);
	vector_deinit(&picture->totals);
	vector_deinit(&picture->visits);
}

static struct error *add_up(struct picture *picture)
{
	const struct drawing *drawing = picture->drawing;

	TRY(prefix_tree_build(&picture->tree, drawing->profile, drawing->event, drawing->jobs));
	TRY_ALLOC(vector_extend(&picture->totals, picture->tree.nodes.count));
	for (u32 stack = 0; stack < drawing->profile->stacks.count; stack++) {
		struct total *total = &picture->totals.items[picture->tree.leaves[stack]];

		if (!picture->tree.leaves[stack])
			continue;
		if (drawing->differential && stack_labels(drawing->profile, stack)->input == 0) {
			total->old_weight += stack_value(drawing->profile, stack, drawing->weight);
		} else {
			total->weight += stack_value(drawing->profile, stack, drawing->weight);
			total->samples += stack_value(drawing->profile, stack, PROFILE_SAMPLES);
		}
	}
	for (size_t node = picture->totals.count - 1; node; node--) {
		const struct total *child = &picture->totals.items[node];
		struct total *parent =
			&picture->totals.items[picture->tree.nodes.items[node].parent];

		parent->weight += child->weight;
		parent->samples += child->samples;
		parent->old_weight += child->old_weight;
	}
	return prefix_tree_walk(&picture->tree, drawing->profile, drawing->jobs, &picture->visits);
}

static double share(u64 part, u64 whole)
{
	return whole ? (double)part / (double)whole : 0;
}

static double pixels(const struct picture *picture, u64 weight)
{
	return share(weight, picture->totals.items[0].weight) * (WIDTH - 2 * MARGIN);
}

static double change_of(const struct picture *picture, const struct total *total)
{
	const struct total *all = picture->totals.items;

	if (picture->drawing->absolute)
		return share(total->weight, MAX(all->weight, all->old_weight)) -
		       share(total->old_weight, MAX(all->weight, all->old_weight));
	return share(total->weight, all->weight) - share(total->old_weight, all->old_weight);
}

/* Ends with an ellipsis in place of what follows `most` characters. */
static void append_markup(struct buffer *out, const char *text, size_t most)
{
	for (size_t count = 0; *text; text++) {
		bool continues = (*text & 0xc0) == 0x80;

		if (!continues && count++ == most) {
			buffer_string(out, "&#8230;");
			return;
		}
		if (strchr("<>&\"", *text))
			buffer_printf(out, "&#%d;", *text);
		else
			buffer_char(out, *text);
	}
}

static struct flame_color color_of(const struct picture *picture,
				   const struct profile_function *function,
				   const struct total *total)
{
	if (picture->drawing->differential) {
		double change = change_of(picture, total);

		return (struct flame_color){ change > 0 ? 4 : 215, change ? 85 : 0,
					     (u8)(92 -
						  30 * sqrt(fmin(fabs(change) / FULL_CHANGE, 1))) };
	}

	struct flame_color color = flame_colors[function->kind];
	u8 variation = 0;

	/* Neighbours of one kind differ a little, and a function looks the same everywhere. */
	for (const char *at = function->name; *at; at++)
		variation = variation * 31 + (u8)*at;
	color.lightness += variation % 11 - 5;
	return color;
}

static void draw_frame(const struct picture *picture, const struct profile_function *function,
		       const struct total *total, u32 row, struct buffer *out)
{
	struct flame_color color = color_of(picture, function, total);
	double x = MARGIN + pixels(picture, total->left), width = pixels(picture, total->weight);
	size_t fitting = (size_t)(fmax(width - 4, 0) / CHARACTER_WIDTH);
	u32 y = TOP + (picture->rows - 1 - row) * ROW;

	buffer_string(out, "<g><title>");
	append_markup(out, function->name, SIZE_MAX);
	buffer_printf(out, " (%" PRIu64 " samples, %.2f%%", total->samples,
		      100 * share(total->weight, picture->totals.items[0].weight));
	if (picture->drawing->differential)
		buffer_printf(out, "; %+.2f%%", 100 * change_of(picture, total));
	buffer_printf(out,
		      ")</title><rect x=\"%.1f\" y=\"%" PRIu32
		      "\" width=\"%.1f\" height=\"%d\" rx=\"2\" fill=\"hsl(%d,%d%%,%d%%)\"/>",
		      x, y, width, ROW - 1, color.hue, color.saturation, color.lightness);
	if (fitting >= FEWEST_CHARACTERS) {
		buffer_printf(out, "<text x=\"%.1f\" y=\"%" PRIu32 "\">", x + 3, y + ROW - 5);
		append_markup(out, function->name,
			      strlen(function->name) <= fitting ? fitting : fitting - 1);
		buffer_string(out, "</text>");
	}
	buffer_string(out, "</g>\n");
}

static void draw_heading(const struct picture *picture, struct buffer *out)
{
	const struct drawing *drawing = picture->drawing;
	u32 height = TOP + picture->rows * ROW + MARGIN;

	buffer_printf(out,
		      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%" PRIu32
		      "\" viewBox=\"0 0 %d %" PRIu32
		      "\" font-family=\"monospace\" font-size=\"11\">\n"
		      "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n"
		      "<text x=\"%d\" y=\"22\" font-size=\"14\" font-weight=\"bold\">",
		      WIDTH, height, WIDTH, height, MARGIN);
	append_markup(out, drawing->title, SIZE_MAX);
	if (drawing->profile->events.count) {
		buffer_string(out, ": ");
		append_markup(out, drawing->profile->events.items[drawing->event].name, SIZE_MAX);
	}
	buffer_string(out, "</text>\n");
}

struct error *flamegraph_svg(const struct drawing *drawing, struct output_stream *stream)
{
	static const struct profile_function all = { .name = "all", .kind = FUNCTION_THREAD };
	CLEANUP(picture_deinit) struct picture picture = { .drawing = drawing, .rows = 1 };

	TRY(add_up(&picture));
	vector_for_each(visit, &picture.visits) {
		if (pixels(&picture, picture.totals.items[visit->node].weight) >= NARROWEST)
			picture.rows = MAX(picture.rows, visit->depth + 2);
	}
	draw_heading(&picture, &stream->text);
	draw_frame(&picture, &all, picture.totals.items, 0, &stream->text);
	vector_for_each(visit, &picture.visits) {
		const struct prefix_node *node = &picture.tree.nodes.items[visit->node];
		struct total *total = &picture.totals.items[visit->node];

		total->left = picture.totals.items[node->parent].left;
		picture.totals.items[node->parent].left += total->weight;
		if (pixels(&picture, total->weight) >= NARROWEST)
			draw_frame(&picture, &drawing->profile->functions.items[node->label], total,
				   visit->depth + 1, &stream->text);
		output_stream_drain(stream);
	}
	buffer_string(&stream->text, "</svg>\n");
	return NULL;
}
