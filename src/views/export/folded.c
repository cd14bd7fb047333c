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

/* A profile that shares all with another, but for which function each frame and thread has. */
struct merged_names {
	struct profile profile;
	struct interner names;
	VECTOR(u32) first_by_name;
	VECTOR(u32) first_by_function;
};

static void merged_names_deinit(struct merged_names *merged)
{
	vector_deinit(&merged->profile.frames);
	vector_deinit(&merged->profile.threads);
	interner_deinit(&merged->names);
	vector_deinit(&merged->first_by_name);
	vector_deinit(&merged->first_by_function);
}

/* A line shows only names, so functions that print alike must be one, or it would repeat. */
static struct error *merge_names(const struct profile *profile, struct merged_names *merged)
{
	CLEANUP(buffer_deinit) struct buffer name = {};

	merged->profile = *profile;
	merged->profile.frames = (typeof(profile->frames)){};
	merged->profile.threads = (typeof(profile->threads)){};
	for (u32 function = 0; function < profile->functions.count; function++) {
		name.size = 0;
		append_name(&name, profile->functions.items[function].name);

		u32 number = interner_add(&merged->names, buffer_terminate(&name), name.size);

		TRY_ALLOC(number != INTERNER_NONE && !name.failed);
		if (number == merged->first_by_name.count)
			TRY_ALLOC(vector_push(&merged->first_by_name, function));
		TRY_ALLOC(vector_push(&merged->first_by_function,
				      merged->first_by_name.items[number]));
	}
	vector_for_each(frame, &profile->frames) {
		TRY_ALLOC(vector_push(&merged->profile.frames, *frame));
		vector_last(&merged->profile.frames)->function =
			merged->first_by_function.items[frame->function];
	}
	vector_for_each(thread, &profile->threads) {
		TRY_ALLOC(vector_push(&merged->profile.threads, *thread));
		vector_last(&merged->profile.threads)->function =
			merged->first_by_function.items[thread->function];
	}
	return NULL;
}

struct error *export_folded(const struct drawing *drawing, struct output_stream *stream)
{
	CLEANUP(merged_names_deinit) struct merged_names merged = {};
	const struct profile *profile = &merged.profile;
	CLEANUP(prefix_tree_deinit) struct prefix_tree tree = {};
	CLEANUP(buffer_deinit) struct buffer path = {};
	AUTO_FREE u64 *weights = NULL;		  /* by node */
	AUTO_FREE VECTOR(size_t) path_sizes = {}; /* by depth */
	AUTO_FREE prefix_visits visits = {};

	TRY(merge_names(drawing->profile, &merged));
	TRY(prefix_tree_build(&tree, profile, drawing->event, drawing->jobs));
	TRY_ALLOC((weights = calloc(tree.nodes.count, sizeof(*weights))) &&
		  vector_push(&path_sizes, 0));
	for (u32 stack = 0; stack < profile->stacks.count; stack++)
		weights[tree.leaves[stack]] += stack_value(profile, stack, drawing->weight);
	TRY(prefix_tree_walk(&tree, profile, drawing->jobs, &visits));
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
