/* Puts the profile, as JSON, between the page's markup and its script. */
#include "views/flamegraph/flamegraph.h"
#include "views/json.h"
#include "views/merged/prefix_tree.h"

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

static void write_names(const struct merged_profile *merged, struct json *json)
{
	json_open(json, "events", '[');
	vector_for_each(event, &merged->events)
		json_string(json, NULL, event->name);
	json_close(json, ']');

	json_open(json, "threads", '[');
	vector_for_each(thread, &merged->threads) {
		json_open(json, NULL, '[');
		json_string(json, NULL, thread->comm);
		json_signed(json, NULL, thread->tid);
		json_close(json, ']');
	}
	json_close(json, ']');

	json_open(json, "functions", '[');
	vector_for_each(function, &merged->functions) {
		json_open(json, NULL, '[');
		json_string(json, NULL, function->name);
		json_string(json, NULL, function->object_name);
		json_unsigned(json, NULL, function->kind);
		json_close(json, ']');
	}
	json_close(json, ']');
}

/* Flat arrays of numbers, whose layout page_tree.js describes. */
static struct error *write_stacks(const struct merged_profile *merged, struct json *json)
{
	CLEANUP(prefix_tree_deinit) struct prefix_tree tree = {};

	json_open(json, "stacks", '[');
	vector_for_each(stack, &merged->stacks) {
		u32 leaf;

		TRY(prefix_tree_add_stack(&tree, merged, stack, &leaf));

		const u64 row[] = { leaf,	   stack->input,   stack->event,
				    stack->thread, stack->samples, stack->period };

		for (size_t i = 0; i < ARRAY_SIZE(row); i++)
			json_unsigned(json, NULL, row[i]);
	}
	json_close(json, ']');

	json_open(json, "nodes", '[');
	for (size_t node = 0; node < tree.nodes.count; node++) {
		json_unsigned(json, NULL, node - tree.nodes.items[node].parent);
		json_unsigned(json, NULL, tree.nodes.items[node].label);
	}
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
	json_unsigned(&json, "event", drawing->measure.event);
	json_bool(&json, "bySamples", drawing->measure.by_samples);
	write_kinds(&json);
	write_names(drawing->merged, &json);
	TRY(write_stacks(drawing->merged, &json));
	json_close(&json, '}');
	buffer_printf(&stream->text, "</script>\n<script>\n%s%s</script>\n", page_tree_js, page_js);
	return NULL;
}
