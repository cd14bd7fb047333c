/* "thread;caller;callee WEIGHT" lines, as flamegraph.pl reads them. */
#include "profile/prefix_tree.h"
#include "views/export/export.h"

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
	const struct profile *profile = drawing->profile;
	CLEANUP(prefix_tree_deinit) struct prefix_tree tree = {};
	CLEANUP(buffer_deinit) struct buffer path = {};
	AUTO_FREE u64 *weights = NULL;		  /* by node */
	AUTO_FREE VECTOR(size_t) path_sizes = {}; /* by depth */
	AUTO_FREE prefix_visits visits = {};

	TRY(prefix_tree_build(&tree, profile, drawing->event, drawing->jobs));
	TRY_ALLOC((weights = calloc(tree.nodes.count, sizeof(*weights))) &&
		  vector_push(&path_sizes, 0));
	for (u32 stack = 0; stack < profile->stacks.count; stack++)
		weights[tree.leaves[stack]] += stack_value(profile, stack, drawing->weight);
	TRY(prefix_tree_walk(&tree, profile, &visits));
	vector_for_each(visit, &visits) {
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a visit is of a node */
		u32 function = tree.nodes.items[visit->node].label;

		TRY_ALLOC(vector_extend(&path_sizes, visit->depth + 2));
		path.size = path_sizes.items[visit->depth];
		buffer_string(&path, visit->depth ? ";" : "");
		append_name(&path, profile->functions.items[function].name);
		path_sizes.items[visit->depth + 1] = path.size;
		if (!weights[visit->node])
			continue;
		buffer_string(&stream->text, buffer_terminate(&path));
		buffer_printf(&stream->text, " %" PRIu64 "\n", weights[visit->node]);
		output_stream_drain(stream);
	}
	return buffer_check(&path);
}
