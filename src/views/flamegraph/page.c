/* Puts the profile, as JSON, between the page's markup and its script. */
#include "base/parallel.h"
#include "profile/prefix_tree.h"
#include "views/flamegraph/flamegraph.h"
#include "views/json.h"
#include "views/ordered_output.h"

#define ROWS_PER_TURN 8192

/* Made from the files of these names by the build. */
extern const char page_html[], page_js[], page_tree_js[];

static void write_kinds(struct json *json)
{
	json_open(json, "kinds", '[');
	for (size_t kind = 0; kind < FUNCTION_KIND_COUNT; kind++) {
		json_open(json, NULL, '{');
		json_string(json, "name", function_kind_name(kind));
		json_unsigned(json, "hue", flame_colors[kind].hue);
		json_unsigned(json, "saturation", flame_colors[kind].saturation);
		json_unsigned(json, "lightness", flame_colors[kind].lightness);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void write_names(const struct profile *profile, struct json *json)
{
	json_open(json, "events", '[');
	vector_for_each(event, &profile->events)
		json_string(json, NULL, event->name);
	json_close(json, ']');

	json_open(json, "threads", '[');
	vector_for_each(thread, &profile->threads) {
		json_open(json, NULL, '[');
		json_string(json, NULL, thread->comm);
		json_signed(json, NULL, thread->tid);
		json_close(json, ']');
	}
	json_close(json, ']');

	json_open(json, "functions", '[');
	vector_for_each(function, &profile->functions) {
		json_open(json, NULL, '[');
		json_string(json, NULL, function->name);
		json_string(json, NULL, function->object_name);
		json_unsigned(json, NULL, function->kind);
		json_close(json, ']');
	}
	json_close(json, ']');
}

struct graph {
	const struct profile *profile;
	struct prefix_tree tree;
};

static struct error *write_stacks(void *context, size_t turn, UNUSED size_t thread,
				  struct output_stream *out)
{
	const struct graph *graph = context;
	const struct profile *profile = graph->profile;
	struct json json = { .stream = out, .after_value = turn };
	size_t end = MIN((turn + 1) * ROWS_PER_TURN, profile->stacks.count);

	for (size_t stack = turn * ROWS_PER_TURN; stack < end; stack++) {
		const struct profile_labels *labels = stack_labels(profile, stack);
		const u64 row[] = { graph->tree.leaves[stack],
				    labels->input,
				    labels->event,
				    labels->thread,
				    stack_value(profile, stack, PROFILE_SAMPLES),
				    stack_value(profile, stack, PROFILE_PERIOD) };

		for (size_t i = 0; i < ARRAY_SIZE(row); i++)
			json_unsigned(&json, NULL, row[i]);
	}
	return NULL;
}

static struct error *write_nodes(void *context, size_t turn, UNUSED size_t thread,
				 struct output_stream *out)
{
	const struct prefix_tree *tree = &((const struct graph *)context)->tree;
	struct json json = { .stream = out, .after_value = turn };
	size_t end = MIN((turn + 1) * ROWS_PER_TURN, tree->nodes.count);

	for (size_t node = turn * ROWS_PER_TURN; node < end; node++) {
		json_unsigned(&json, NULL, node - tree->nodes.items[node].parent);
		json_unsigned(&json, NULL, tree->nodes.items[node].label);
	}
	return NULL;
}

static void graph_deinit(struct graph *graph)
{
	prefix_tree_deinit(&graph->tree);
}

/* Flat arrays of numbers, whose layout page_tree.js describes. */
static struct error *write_graph(const struct drawing *drawing, struct json *json)
{
	CLEANUP(graph_deinit) struct graph graph = { .profile = drawing->profile };
	size_t stack_count = graph.profile->stacks.count;

	if (stack_count)
		TRY(prefix_tree_build(&graph.tree, graph.profile, PROFILE_NONE, drawing->jobs));
	json_open(json, "stacks", '[');
	TRY(write_in_order(json->stream, slice_count(stack_count, ROWS_PER_TURN), drawing->jobs,
			   write_stacks, &graph));
	json_close(json, ']');
	json_open(json, "nodes", '[');
	TRY(write_in_order(json->stream, slice_count(graph.tree.nodes.count, ROWS_PER_TURN),
			   drawing->jobs, write_nodes, &graph));
	json_close(json, ']');
	return NULL;
}

struct error *flamegraph_page(const struct drawing *drawing, struct output_stream *stream)
{
	struct json json = { .stream = stream };

	buffer_string(&stream->text, page_html);
	buffer_string(&stream->text, "<script id=\"profile\" type=\"application/json\">");
	json_open(&json, NULL, '{');
	json_string(&json, "title", drawing->title);
	json_bool(&json, "differential", drawing->differential);
	json_fixed(&json, "fullChange", (u64)(FLAME_FULL_CHANGE * 1000), 3);
	json_unsigned(&json, "event", drawing->event);
	json_bool(&json, "bySamples", drawing->weight == PROFILE_SAMPLES);
	write_kinds(&json);
	write_names(drawing->profile, &json);
	TRY(write_graph(drawing, &json));
	json_close(&json, '}');
	buffer_printf(&stream->text, "</script>\n<script>\n%s%s</script>\n", page_tree_js, page_js);
	return NULL;
}
