#include "views/report/call_tree.h"

#include "views/report/merge_sort.h"

#define PREFETCH_DISTANCE ((size_t)6)

static void add_range(const struct paths *paths, struct path_range range, struct call_node *node)
{
	u32 ended = range.first;

	while (ended < range.end && paths->list.items[ended].length == range.depth)
		ended++;
	paths_add_totals(paths, range.first, range.end, &node->all);
	paths_add_totals(paths, range.first, ended, &node->own);
	node->range_count++;
}

struct error *call_tree_reset(struct call_tree *tree, const struct report_frames *frames,
			      const struct paths *paths, const struct path_range *start,
			      size_t range_count)
{
	struct call_node root = {};

	tree->frames = frames;
	tree->paths = paths;
	tree->nodes.count = tree->ranges.count = 0;
	TRY_ALLOC(vector_extend(&tree->node_by_call, frames->call_count));
	for (size_t i = 0; i < range_count; i++) {
		TRY_ALLOC(vector_push(&tree->ranges, start[i]));
		add_range(paths, start[i], &root);
	}
	TRY_ALLOC(vector_push(&tree->nodes, root));
	return NULL;
}

static struct error *add_to_child(struct call_tree *tree, u32 parent, struct path_range range)
{
	const struct paths *paths = tree->paths;
	u32 index = path_frames(paths, &paths->list.items[range.first])[range.depth - 1];
	const struct report_frame *frame = &tree->frames->list.items[index];
	u32 *number = &tree->node_by_call.items[paths->keys[index]];

	if (!*number) {
		TRY_ALLOC(vector_push(&tree->nodes,
				      (struct call_node){ .frame = frame, .parent = parent }));
		*number = tree->nodes.count - 1;
	}
	add_range(tree->paths, range, &tree->nodes.items[*number]);
	TRY_ALLOC(vector_push(&tree->spare, (struct child_range){ range, *number }));
	return NULL;
}

/* A node's ranges lie all over the list, and the way to each one's next frame is a chain of reads.
 */
static void prefetch_ranges(const struct paths *paths, const struct path_range *next, size_t count)
{
	if (count > 2 * PREFETCH_DISTANCE) {
		u32 first = next[2 * PREFETCH_DISTANCE].first;

		prefetch_line(&paths->list.items[first]);
		prefetch_line(&paths->shared[first + 1]);
		prefetch_line(&paths->sums[first]);
	}
	if (count > PREFETCH_DISTANCE) {
		struct path_range range = next[PREFETCH_DISTANCE];
		const struct path *path = &paths->list.items[range.first];

		if (path->length > range.depth)
			prefetch_line(path_frames(paths, path) + range.depth);
	}
}

/* Cuts the parent's ranges where they fork, into `spare`, and adds a node for each next frame. */
static struct error *count_children(struct call_tree *tree, u32 parent)
{
	const struct paths *paths = tree->paths;
	struct call_node node = tree->nodes.items[parent];

	tree->spare.count = 0;
	for (u32 i = 0; i < node.range_count; i++) {
		struct path_range range = tree->ranges.items[node.first_range + i];

		prefetch_ranges(paths, &tree->ranges.items[node.first_range + i],
				node.range_count - i);
		for (u32 first = range.first, end; first < range.end; first = end) {
			for (end = first + 1; end < range.end && paths->shared[end] > range.depth;)
				end++;
			if (paths->list.items[first].length > range.depth)
				TRY(add_to_child(
					tree, parent,
					(struct path_range){ first, end, range.depth + 1 }));
		}
	}
	return NULL;
}

/* Keeps the ranges in `spare`, each child's together. */
static struct error *deal_ranges(struct call_tree *tree, const struct call_node *parent)
{
	struct call_node *children = &tree->nodes.items[parent->first_child];

	TRY_ALLOC(vector_reserve(&tree->ranges, tree->ranges.count + tree->spare.count));
	for (u32 i = 0; i < parent->child_count; i++) {
		children[i].first_range = tree->ranges.count;
		tree->ranges.count += children[i].range_count;
		children[i].range_count = 0;
	}
	vector_for_each(spare, &tree->spare) {
		struct call_node *child = &tree->nodes.items[spare->child];

		tree->ranges.items[child->first_range + child->range_count++] = spare->range;
	}
	for (u32 i = 0; i < parent->child_count; i++)
		tree->node_by_call
			.items[tree->paths->keys[children[i].frame - tree->frames->list.items]] = 0;
	return NULL;
}

/*
 * perf lists ties from the highest address down, or by name if one is inlined. Between objects it
 * goes by where they lie in its heap, for which the order of their first mappings stands in.
 */
static int compare_frames(const struct report_frame *a, const struct report_frame *b, bool by_line)
{
	bool named = a->name && b->name;

	if (by_line && a->has_line && b->has_line && a->line != b->line)
		return strcmp(b->line, a->line);
	if (named && (a->inlined || b->inlined))
		return strcmp(b->name, a->name);
	if (a->object != b->object && (!a->object || !b->object))
		return a->object ? -1 : 1;
	if (a->object != b->object)
		return COMPARE(a->location->mode == CPU_MODE_KERNEL, b->location->mode == CPU_MODE_KERNEL) ?:
			       COMPARE(b->mapping->start, a->mapping->start);
	return named ? COMPARE(b->location->offset, a->location->offset) :
		       COMPARE(b->address, a->address);
}

static int compare_nodes(const void *left, const void *right, const void *by_weight)
{
	const struct call_node *a = left, *b = right;

	if (*(const bool *)by_weight && a->all.period != b->all.period)
		return COMPARE(b->all.period, a->all.period);
	return compare_frames(a->frame, b->frame, a->frame->line);
}

struct error *call_tree_expand(struct call_tree *tree, u32 node, bool by_weight)
{
	size_t first_child = tree->nodes.count;

	if (tree->nodes.items[node].expanded)
		return NULL;
	TRY(count_children(tree, node));

	struct call_node *parent = &tree->nodes.items[node];

	parent->expanded = true;
	parent->first_child = first_child;
	parent->child_count = tree->nodes.count - first_child;
	TRY(deal_ranges(tree, parent));
	TRY_ALLOC(merge_sort(&tree->nodes.items[first_child], parent->child_count, sizeof(*parent),
			     compare_nodes, &by_weight));
	return NULL;
}

void call_tree_deinit(struct call_tree *tree)
{
	vector_deinit(&tree->nodes);
	vector_deinit(&tree->ranges);
	vector_deinit(&tree->spare);
	vector_deinit(&tree->node_by_call);
}
