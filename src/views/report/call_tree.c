#include "views/report/call_tree.h"

#include "views/report/merge_sort.h"

#define PREFETCH_DISTANCE ((size_t)16)

/* The paths from `first` on that agree beyond `depth`, but none from `limit` on. */
static struct call_range cut_range(const struct paths *paths, u32 first, u32 limit, u32 depth)
{
	const struct path *path = &paths->list.items[first];
	struct call_range range = { first, 0, path->start + depth, depth, path->length };

	range.end = paths_find_end(paths, first, limit, depth, &range.agreed);
	paths_add_totals(paths, range.first, range.end, &range.totals);
	return range;
}

static void add_range(const struct paths *paths, const struct call_range *range,
		      struct call_node *node)
{
	u32 ended = range->first;

	node->all.samples += range->totals.samples;
	node->all.period += range->totals.period;
	node->range_count++;
	if (range->depth < range->agreed)
		return;
	if (range->end - range->first == 1) {
		node->own.samples += range->totals.samples;
		node->own.period += range->totals.period;
		return;
	}
	while (ended < range->end && paths->list.items[ended].length == range->depth)
		ended++;
	paths_add_totals(paths, range->first, ended, &node->own);
}

static void prefetch_path(const struct paths *paths, u32 first, u32 end)
{
	prefetch_line(&paths->list.items[first]);
	prefetch_line(&paths->shared[first + 1]);
	prefetch_line(&paths->sums[first]);
	prefetch_line(&paths->sums[end]);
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
		if (i + PREFETCH_DISTANCE < range_count)
			prefetch_path(paths, start[i + PREFETCH_DISTANCE].first,
				      start[i + PREFETCH_DISTANCE].end);
		for (u32 path = start[i].first; frames->notes_branches && path < start[i].end;
		     path++)
			TRY_ALLOC(
				branch_places_find(&tree->places, paths, &paths->list.items[path]));
		for (u32 first = start[i].first; first < start[i].end;) {
			struct call_range range =
				cut_range(paths, first, start[i].end, start[i].depth);

			TRY_ALLOC(vector_push(&tree->ranges, range));
			add_range(paths, &range, &root);
			first = range.end;
		}
	}
	TRY_ALLOC(vector_push(&tree->nodes, root));
	return NULL;
}

/* Puts the node's ranges into `spare`, cut where they fork, and without the paths that end. */
static struct error *cut_ranges(struct call_tree *tree, const struct call_node *node)
{
	const struct call_range *ranges = &tree->ranges.items[node->first_range];

	tree->spare.count = 0;
	for (size_t i = 0; i < node->range_count; i++) {
		const struct call_range *range = &ranges[i];
		const struct call_range *ahead =
			&ranges[MIN(i + PREFETCH_DISTANCE, node->range_count - 1)];

		if (ahead->depth == ahead->agreed && ahead->end - ahead->first > 1)
			prefetch_path(tree->paths, ahead->first, ahead->end);
		if (range->depth < range->agreed) {
			TRY_ALLOC(vector_push(&tree->spare, *range));
			continue;
		}
		for (u32 first = range->first;
		     range->end - range->first > 1 && first < range->end;) {
			struct call_range part =
				cut_range(tree->paths, first, range->end, range->depth);

			TRY_ALLOC(part.depth == part.agreed || vector_push(&tree->spare, part));
			first = part.end;
		}
	}
	return NULL;
}

/* A new child's notes are in the place that it has before the children are sorted. */
static struct error *add_notes(struct call_tree *tree, size_t first_child)
{
	const struct paths *paths = tree->paths;

	tree->notes.count = MIN(tree->notes.count, first_child);
	TRY_ALLOC(vector_extend(&tree->notes, tree->nodes.count));
	vector_for_each(range, &tree->spare) {
		tree->nodes.items[range->child].notes = range->child;
		for (u32 i = range->first; i < range->end; i++) {
			const struct path *path = &paths->list.items[i];

			branch_notes_add(&tree->notes.items[range->child], paths, path,
					 tree->places.items[path->start + range->depth - 1]);
		}
	}
	return NULL;
}

/* Takes each of the spare ranges one frame further, and adds a node for each such frame. */
static struct error *add_children(struct call_tree *tree, u32 parent)
{
	const struct paths *paths = tree->paths;

	for (size_t i = 0; i < tree->spare.count; i++) {
		struct call_range *range = &tree->spare.items[i];
		const struct call_range *ahead =
			&tree->spare.items[MIN(i + PREFETCH_DISTANCE, tree->spare.count - 1)];
		u32 frame = paths->frames[range->next++];
		u32 *child = &tree->node_by_call.items[paths->keys[frame]];

		prefetch_line(&paths->frames[ahead->next]);
		if (ahead->depth + 1 == ahead->agreed && ahead->end - ahead->first > 1)
			prefetch_path(paths, ahead->first, ahead->first);
		if (!*child) {
			TRY_ALLOC(vector_push(
				&tree->nodes,
				(struct call_node){ .frame = &tree->frames->list.items[frame],
						    .parent = parent }));
			*child = tree->nodes.count - 1;
		}
		range->child = *child;
		range->depth++;
		add_range(paths, range, &tree->nodes.items[*child]);
	}
	return NULL;
}

/* The children's ranges replace their parent's if those are the last, or else follow all others. */
static struct error *deal_ranges(struct call_tree *tree, struct call_node *parent, u64 least_period)
{
	struct call_node *children = &tree->nodes.items[parent->first_child];

	if (parent->first_range + parent->range_count == tree->ranges.count)
		tree->ranges.count = parent->first_range;
	parent->ranges_end = tree->ranges.count;
	if (parent->child_count == 1)
		least_period = 0;
	TRY_ALLOC(vector_reserve(&tree->ranges, tree->ranges.count + tree->spare.count));
	for (u32 i = 0; i < parent->child_count; i++) {
		size_t frame = children[i].frame - tree->frames->list.items;

		tree->node_by_call.items[tree->paths->keys[frame]] = 0;
		children[i].first_range = tree->ranges.count;
		if (children[i].all.period >= least_period)
			tree->ranges.count += children[i].range_count;
		children[i].range_count = 0;
	}
	vector_for_each(range, &tree->spare) {
		struct call_node *child = &tree->nodes.items[range->child];

		if (child->all.period >= least_period)
			tree->ranges.items[child->first_range + child->range_count++] = *range;
	}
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

struct error *call_tree_expand(struct call_tree *tree, u32 node, bool by_weight, u64 least_period)
{
	size_t first_child = tree->nodes.count;

	if (tree->nodes.items[node].expanded)
		return NULL;
	TRY(cut_ranges(tree, &tree->nodes.items[node]));
	TRY(add_children(tree, node));
	if (tree->frames->notes_branches)
		TRY(add_notes(tree, first_child));

	struct call_node *parent = &tree->nodes.items[node];

	parent->expanded = true;
	parent->first_child = first_child;
	parent->child_count = tree->nodes.count - first_child;
	TRY(deal_ranges(tree, parent, least_period));
	TRY_ALLOC(merge_sort(&tree->nodes.items[first_child], parent->child_count, sizeof(*parent),
			     compare_nodes, &by_weight));
	return NULL;
}

void call_tree_prune(struct call_tree *tree, u32 node)
{
	const struct call_node *pruned = &tree->nodes.items[node];

	if (pruned->child_count)
		tree->nodes.count = pruned->first_child;
	tree->ranges.count = pruned->ranges_end;
}

void call_tree_write_label(const struct call_tree *tree, const struct call_node *node,
			   const struct call_graph_options *options, struct buffer *out)
{
	write_call_label(node->frame, options, out);
	if (tree->frames->notes_branches)
		branch_notes_write(&tree->notes.items[node->notes], tree->frames->arch, out);
}

void call_tree_deinit(struct call_tree *tree)
{
	vector_deinit(&tree->notes);
	vector_deinit(&tree->places);
	vector_deinit(&tree->nodes);
	vector_deinit(&tree->ranges);
	vector_deinit(&tree->spare);
	vector_deinit(&tree->node_by_call);
}
