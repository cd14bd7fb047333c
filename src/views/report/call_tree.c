#include "views/report/call_tree.h"

#include "views/report/merge_sort.h"

static void add_walk(struct totals *totals, const struct call_tree *tree, const struct walk *walk)
{
	const struct profile_stack *stack = &tree->places->profile->stacks.items[walk->stack];

	totals->samples += stack->samples;
	totals->period += stack->period;
}

struct error *call_tree_reset(struct call_tree *tree, const struct places *places,
			      const walks *start, bool towards_leaf)
{
	struct call_node root = { .walk_count = start->count };

	tree->places = places;
	tree->towards_leaf = towards_leaf;
	tree->nodes.count = tree->walks.count = 0;
	TRY_ALLOC(vector_extend(&tree->node_by_call, places->call_count));
	vector_for_each(walk, start) {
		TRY_ALLOC(vector_push(&tree->walks, *walk));
		add_walk(&root.all, tree, walk);
		if (!walk->left)
			add_walk(&root.own, tree, walk);
	}
	TRY_ALLOC(vector_push(&tree->nodes, root));
	return NULL;
}

static const struct place *next_place(const struct call_tree *tree, const struct walk *walk)
{
	return &tree->places->list.items[tree->places->links.items[walk->next]];
}

/* Adds a node for each place that the walks go on to, and copies those walks to `spare`. */
static struct error *count_children(struct call_tree *tree, u32 parent)
{
	u32 first = tree->nodes.items[parent].first_walk;
	u32 end = first + tree->nodes.items[parent].walk_count;

	tree->spare.count = 0;
	for (u32 i = first; i < end; i++) {
		const struct walk *walk = &tree->walks.items[i];

		if (!walk->left)
			continue;

		const struct place *place = next_place(tree, walk);
		u32 *number = &tree->node_by_call.items[place->call];

		if (!*number) {
			TRY_ALLOC(
				vector_push(&tree->nodes, (struct call_node){ .place = place,
									      .parent = parent }));
			*number = tree->nodes.count - 1;
		}

		struct call_node *child = &tree->nodes.items[*number];

		child->walk_count++;
		add_walk(&child->all, tree, walk);
		if (walk->left == 1)
			add_walk(&child->own, tree, walk);
		TRY_ALLOC(vector_push(&tree->spare, *walk));
	}
	return NULL;
}

/* Shares the parent's stretch of walks out among its children, each one step further. */
static void deal_walks(struct call_tree *tree, const struct call_node *parent)
{
	struct call_node *children = &tree->nodes.items[parent->first_child];
	u32 next_walk = parent->first_walk;

	for (u32 i = 0; i < parent->child_count; i++) {
		children[i].first_walk = next_walk;
		next_walk += children[i].walk_count;
		children[i].walk_count = 0;
	}
	vector_for_each(walk, &tree->spare) {
		u32 number = tree->node_by_call.items[next_place(tree, walk)->call];
		struct call_node *child = &tree->nodes.items[number];

		tree->walks.items[child->first_walk + child->walk_count++] = (struct walk){
			.stack = walk->stack,
			.next = tree->towards_leaf ? walk->next - 1 : walk->next + 1,
			.left = walk->left - 1,
		};
	}
	for (u32 i = 0; i < parent->child_count; i++)
		tree->node_by_call.items[children[i].place->call] = 0;
}

/*
 * perf lists ties from the highest address down, or by name if one is inlined. Between objects it
 * goes by where they lie in its heap, for which the order of their first mappings stands in.
 */
static int compare_places(const struct place *a, const struct place *b, bool by_line)
{
	bool named = a->name && b->name;

	if (by_line && a->has_line && b->has_line && a->line != b->line)
		return strcmp(b->line, a->line);
	if (named && (a->inlined || b->inlined))
		return strcmp(b->name, a->name);
	if (a->object != b->object && (!a->object || !b->object))
		return a->object ? -1 : 1;
	if (a->object != b->object)
		return COMPARE(a->frame->mode == CPU_MODE_KERNEL, b->frame->mode == CPU_MODE_KERNEL) ?:
			       COMPARE(b->frame->mapping.start, a->frame->mapping.start);
	return named ? COMPARE(b->frame->offset, a->frame->offset) :
		       COMPARE(b->address, a->address);
}

static int compare_nodes(const void *left, const void *right, const void *by_weight)
{
	const struct call_node *a = left, *b = right;

	if (*(const bool *)by_weight && a->all.period != b->all.period)
		return COMPARE(b->all.period, a->all.period);
	return compare_places(a->place, b->place, a->place->line);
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
	deal_walks(tree, parent);
	TRY_ALLOC(merge_sort(&tree->nodes.items[first_child], parent->child_count, sizeof(*parent),
			     compare_nodes, &by_weight));
	return NULL;
}

void call_tree_deinit(struct call_tree *tree)
{
	vector_deinit(&tree->nodes);
	vector_deinit(&tree->walks);
	vector_deinit(&tree->spare);
	vector_deinit(&tree->node_by_call);
}
