/* "thread;caller;callee WEIGHT" lines, as flamegraph.pl reads them. */
#include "views/export/export.h"
#include "views/merged/prefix_tree.h"

static void append_name(struct buffer *line, const char *name)
{
	size_t start = line->size;

	buffer_string(line, name);
	for (size_t i = start; i < line->size; i++) {
		if (line->data[i] == ';')
			line->data[i] = ':';
	}
}

struct error *export_folded(const struct drawing *drawing, struct output_stream *stream)
{
	const struct merged_profile *merged = drawing->merged;
	CLEANUP(prefix_tree_deinit) struct prefix_tree tree = {};
	CLEANUP(buffer_deinit) struct buffer path = {};
	AUTO_FREE VECTOR(u64) weights = {};
	AUTO_FREE VECTOR(size_t) path_sizes = {}; /* by depth */
	AUTO_FREE prefix_visits visits = {};

	TRY_ALLOC(vector_push(&weights, 0) && vector_push(&path_sizes, 0)); /* the root's */
	vector_for_each(stack, &merged->stacks) {
		u32 leaf;

		if (stack->event != drawing->measure.event)
			continue;
		TRY(prefix_tree_add_stack(&tree, merged, stack, &leaf));
		TRY_ALLOC(vector_extend(&weights, tree.nodes.count));
		weights.items[leaf] += measure_of(drawing->measure, stack);
	}
	TRY(prefix_tree_walk(&tree, merged, &visits));
	vector_for_each(visit, &visits) {
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a visit is of a node */
		u32 function = tree.nodes.items[visit->node].label;

		TRY_ALLOC(vector_extend(&path_sizes, visit->depth + 2));
		path.size = path_sizes.items[visit->depth];
		buffer_string(&path, visit->depth ? ";" : "");
		append_name(&path, merged->functions.items[function].name);
		path_sizes.items[visit->depth + 1] = path.size;
		if (visit->node >= weights.count || !weights.items[visit->node])
			continue;
		buffer_string(&stream->text, buffer_terminate(&path));
		buffer_printf(&stream->text, " %" PRIu64 "\n", weights.items[visit->node]);
		output_stream_drain(stream);
	}
	return buffer_check(&path);
}
