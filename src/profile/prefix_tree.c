#include "profile/prefix_tree.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "profile/paths.h"
#include "profile/tables.h"

#define PREFETCH_DISTANCE 8

static struct error *add_node(struct prefix_tree *tree, u32 label, u32 *node)
{
	TRY_ALLOC(vector_extend(&tree->nodes, 1) && tree->nodes.count < UINT32_MAX);
	TRY_ALLOC(vector_push(&tree->nodes, (struct prefix_node){ *node, label }));
	*node = tree->nodes.count - 1;
	return NULL;
}

/* Most children directly follow their parent, and need no slot in the table. */
struct error *prefix_tree_descend(struct prefix_tree *tree, u32 label, u32 *node)
{
	u32 next = *node + 1;

	if (next >= tree->nodes.count)
		return add_node(tree, label, node);
	if (tree->nodes.items[next].parent == *node && tree->nodes.items[next].label == label) {
		*node = next;
		return NULL;
	}

	struct table_slot *slot =
		table_insert(&tree->by_parent_and_label, (u64)*node << 32 | label);

	TRY_ALLOC(slot);
	if (!slot->number) {
		TRY(add_node(tree, label, node));
		slot->number = *node;
	}
	*node = slot->number;
	return NULL;
}

/*
 * With the paths sorted by appearance, a path is the first to reach all its nodes beyond those that
 * it shares with the one before. These new nodes are a chain, and get consecutive numbers.
 */
struct chain {
	u32 first_node, parent;
};

/* One that the path in hand goes through, and the depth at which it begins. */
struct open_chain {
	u32 first_node, depth;
};

struct tree_builder {
	struct prefix_tree *tree;
	struct paths paths;
	u32 *functions;	      /* by frame */
	struct chain *chains; /* by path */
};

static void tree_builder_deinit(struct tree_builder *builder)
{
	paths_deinit(&builder->paths);
	free(builder->functions);
	free(builder->chains);
}

/* With the thread's name, which is the context. */
static u32 shared_nodes(const struct paths *paths, size_t index)
{
	const struct path *path = &paths->list.items[index];

	return index && path[-1].context == path->context ? 1 + paths->shared[index] : 0;
}

static struct error *sort_paths(struct tree_builder *builder, u32 event)
{
	struct paths *paths = &builder->paths;
	const struct profile *profile = paths->profile;

	TRY_ALLOC(paths->keys = builder->functions =
			  calloc(profile->frames.count + 1, sizeof(u32)));
	for (size_t i = 0; i < profile->frames.count; i++)
		builder->functions[i] = profile->frames.items[i].function;
	TRY_ALLOC(vector_reserve(&paths->list, profile->stacks.count));
	for (u32 stack = 0; stack < profile->stacks.count; stack++) {
		if (event == PROFILE_NONE || stack_labels(profile, stack)->event == event)
			paths->list.items[paths->list.count++] =
				(struct path){ .stack = stack,
					       .context = stack_thread(profile, stack)->function };
	}
	TRY(paths_expand(paths));
	return paths_sort(paths, PATHS_BY_APPEARANCE);
}

static struct error *count_new_nodes(void *context, struct slice slice)
{
	const struct tree_builder *builder = context;
	const struct path *list = builder->paths.list.items;

	for (size_t i = slice.first; i < slice.end; i++)
		builder->tree->leaves[list[i].stack] =
			1 + list[i].length - shared_nodes(&builder->paths, i);
	return NULL;
}

static struct error *start_chains(void *context, struct slice slice)
{
	const struct tree_builder *builder = context;

	for (size_t i = slice.first; i < slice.end; i++)
		builder->chains[i].first_node =
			builder->tree->leaves[builder->paths.list.items[i].stack];
	return NULL;
}

/* Puts the first of each stack's new nodes in `leaves`, for the time being. */
static struct error *number_nodes(struct tree_builder *builder)
{
	const struct paths *paths = &builder->paths;
	size_t stack_count = paths->profile->stacks.count;
	struct prefix_tree *tree = builder->tree;
	u64 total = 1;

	TRY_ALLOC(tree->leaves = calloc(stack_count + 1, sizeof(*tree->leaves)));
	TRY(parallel_slices(paths->list.count, STACKS_PER_SLICE, paths->jobs, count_new_nodes,
			    builder));
	for (size_t stack = 0; stack < stack_count; stack++) {
		u32 count = tree->leaves[stack];

		tree->leaves[stack] = count ? total : 0;
		total += count;
	}
	TRY_ALLOC(total < UINT32_MAX && vector_reserve(&tree->nodes, total));
	tree->nodes.count = total;
	tree->nodes.items[0] = (struct prefix_node){};
	return NULL;
}

static struct error *link_chains(struct tree_builder *builder)
{
	const struct paths *paths = &builder->paths;
	AUTO_FREE VECTOR(struct open_chain) open = {};

	TRY_ALLOC(builder->chains = memory_for_array(paths->list.count + 1, sizeof(struct chain)));
	TRY(parallel_slices(paths->list.count, STACKS_PER_SLICE, paths->jobs, start_chains,
			    builder));
	for (size_t i = 0; i < paths->list.count; i++) {
		u32 depth = shared_nodes(paths, i);
		struct chain chain = { builder->chains[i].first_node, 0 };

		while (open.count && vector_last(&open)->depth >= depth)
			open.count--;
		if (open.count)
			chain.parent = vector_last(&open)->first_node + depth - 1 -
				       vector_last(&open)->depth;
		builder->chains[i] = chain;
		TRY_ALLOC(vector_push(&open, (struct open_chain){ chain.first_node, depth }));
	}
	return NULL;
}

static struct error *fill_nodes(void *context, struct slice slice)
{
	const struct tree_builder *builder = context;
	const struct paths *paths = &builder->paths;
	struct prefix_node *nodes = builder->tree->nodes.items;

	for (size_t i = slice.first; i < slice.end; i++) {
		const struct path *path = &paths->list.items[i];
		const u32 *frames = path_frames(paths, path);
		u32 node = builder->chains[i].first_node, parent = builder->chains[i].parent;
		size_t ahead = MIN(i + PREFETCH_DISTANCE, slice.end - 1);

		prefetch_line(path_frames(paths, &paths->list.items[ahead]) + paths->shared[ahead]);
		prefetch_line(&nodes[builder->chains[ahead].first_node]);
		for (u32 depth = shared_nodes(paths, i); depth <= path->length; depth++) {
			nodes[node] = (struct prefix_node){ parent,
							    depth ? paths->keys[frames[depth - 1]] :
								    path->context };
			parent = node++;
		}
		builder->tree->leaves[path->stack] = parent;
	}
	return NULL;
}

struct error *prefix_tree_build(struct prefix_tree *tree, const struct profile *profile, u32 event,
				unsigned int jobs)
{
	CLEANUP(tree_builder_deinit)
	struct tree_builder builder = {
		.tree = tree,
		.paths = { .profile = profile, .from_root = true, .jobs = jobs },
	};

	TRY(sort_paths(&builder, event));
	TRY(number_nodes(&builder));
	TRY(link_chains(&builder));
	return parallel_slices(builder.paths.list.count, STACKS_PER_SLICE, jobs, fill_nodes,
			       &builder);
}

struct named_function {
	const char *name;
	u32 number;
};

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct named_function *)a)->name,
		      ((const struct named_function *)b)->name);
}

/* By function; equal for equal names. NULL when memory runs out. */
static u32 *rank_names(const struct profile *profile)
{
	AUTO_FREE VECTOR(struct named_function) sorted = {};

	for (u32 i = 0; i < profile->functions.count; i++) {
		if (!vector_push(&sorted,
				 (struct named_function){ profile->functions.items[i].name, i }))
			return NULL;
	}
	vector_sort(&sorted, compare_names);

	u32 *ranks = calloc(sorted.count + 1, sizeof(*ranks));

	for (u32 i = 1, rank = 0; ranks && i < sorted.count; i++) {
		rank += compare_names(&sorted.items[i - 1], &sorted.items[i]) != 0;
		ranks[sorted.items[i].number] = rank;
	}
	return ranks;
}

/* Where a node's subtree lies among the visits. */
struct extent {
	u32 descendants;
	u32 start; /* at first, counted from its first sibling's */
};

struct sibling {
	u64 parent_and_rank;
	u32 node, size;
};

/* Most nodes are only children, and need no sorting. */
static struct error *order_siblings(const struct prefix_tree *tree, const struct profile *profile,
				    unsigned int jobs, struct extent *extents)
{
	AUTO_FREE u32 *ranks = rank_names(profile);
	AUTO_FREE VECTOR(struct sibling) siblings = {};

	TRY_ALLOC(ranks);
	for (u32 number = 1; number < tree->nodes.count; number++) {
		struct prefix_node node = tree->nodes.items[number];
		u32 size = extents[number].descendants + 1;

		if (size < extents[node.parent].descendants)
			TRY_ALLOC(vector_push(
				&siblings,
				(struct sibling){ (u64)node.parent << 32 | ranks[node.label],
						  number, size }));
	}
	TRY(sort_by_key_in_parallel(siblings.items, siblings.count, sizeof(*siblings.items), jobs));
	for (u32 i = 1, start = 0; i < siblings.count; i++) {
		const struct sibling *sibling = &siblings.items[i];
		bool is_first = (sibling->parent_and_rank ^ sibling[-1].parent_and_rank) >> 32;

		start = is_first ? 0 : start + sibling[-1].size;
		extents[sibling->node].start = start;
	}
	return NULL;
}

struct error *prefix_tree_walk(const struct prefix_tree *tree, const struct profile *profile,
			       unsigned int jobs, prefix_visits *visits)
{
	const struct prefix_node *nodes = tree->nodes.items;
	size_t count = tree->nodes.count;

	if (count < 2)
		return NULL;

	AUTO_FREE struct extent *extents = memory_for_slots(count, sizeof(*extents));

	TRY_ALLOC(extents && vector_reserve(visits, count - 1));
	for (size_t node = count - 1; node; node--)
		extents[nodes[node].parent].descendants += extents[node].descendants + 1;
	TRY(order_siblings(tree, profile, jobs, extents));
	for (u32 node = 1; node < count; node++) {
		u32 parent = nodes[node].parent, depth = 0;

		if (parent) {
			extents[node].start += extents[parent].start + 1;
			depth = visits->items[extents[parent].start].depth + 1;
		}
		visits->items[extents[node].start] = (struct prefix_visit){ node, depth };
	}
	visits->count = count - 1;
	return NULL;
}

void prefix_tree_deinit(struct prefix_tree *tree)
{
	vector_deinit(&tree->nodes);
	table_deinit(&tree->by_parent_and_label);
	free(tree->leaves);
}
