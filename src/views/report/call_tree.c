#include "views/report/call_tree.h"

#include "views/report/merge_sort.h"

#define PREFETCH_DISTANCE ((size_t)6)

static void add_run(const struct trails *trails, struct run run, struct call_node *node)
{
	u32 ended = run.first;

	while (ended < run.end && trails->list.items[ended].length == run.depth)
		ended++;
	trails_add_totals(trails, run.first, run.end, &node->all);
	trails_add_totals(trails, run.first, ended, &node->own);
	node->run_count++;
}

struct error *call_tree_reset(struct call_tree *tree, const struct trails *trails,
			      const struct run *start, size_t run_count)
{
	struct call_node root = {};

	tree->trails = trails;
	tree->nodes.count = tree->runs.count = 0;
	TRY_ALLOC(vector_extend(&tree->node_by_call, trails->places->call_count));
	for (size_t i = 0; i < run_count; i++) {
		TRY_ALLOC(vector_push(&tree->runs, start[i]));
		add_run(trails, start[i], &root);
	}
	TRY_ALLOC(vector_push(&tree->nodes, root));
	return NULL;
}

/* The place through which a child's run has come. */
static const struct place *last_place(const struct trails *trails, struct run run)
{
	u32 number = trail_place(trails, &trails->list.items[run.first], run.depth - 1);

	return &trails->places->list.items[number];
}

static struct error *add_to_child(struct call_tree *tree, u32 parent, struct run run)
{
	const struct place *place = last_place(tree->trails, run);
	u32 *number = &tree->node_by_call.items[place->call];

	if (!*number) {
		TRY_ALLOC(vector_push(&tree->nodes,
				      (struct call_node){ .place = place, .parent = parent }));
		*number = tree->nodes.count - 1;
	}
	add_run(tree->trails, run, &tree->nodes.items[*number]);
	TRY_ALLOC(vector_push(&tree->spare, (struct child_run){ run, *number }));
	return NULL;
}

/* A node's runs lie all over the list, and the way to each one's next place is a chain of reads. */
static void prefetch_runs(const struct trails *trails, const struct run *next, size_t count)
{
	if (count > 2 * PREFETCH_DISTANCE) {
		u32 first = next[2 * PREFETCH_DISTANCE].first;

		prefetch_line(&trails->list.items[first]);
		prefetch_line(&trails->shared[first + 1]);
		prefetch_line(&trails->sums[first]);
	}
	if (count > PREFETCH_DISTANCE) {
		struct run run = next[PREFETCH_DISTANCE];
		const struct trail *trail = &trails->list.items[run.first];

		if (trail->length > run.depth)
			prefetch_line(trail_link(trails, trail, run.depth));
	}
}

/* Cuts the parent's runs where they fork, into `spare`, and adds a node for each next place. */
static struct error *count_children(struct call_tree *tree, u32 parent)
{
	const struct trails *trails = tree->trails;
	struct call_node node = tree->nodes.items[parent];

	tree->spare.count = 0;
	for (u32 i = 0; i < node.run_count; i++) {
		struct run run = tree->runs.items[node.first_run + i];

		prefetch_runs(trails, &tree->runs.items[node.first_run + i], node.run_count - i);
		for (u32 first = run.first, end; first < run.end; first = end) {
			for (end = first + 1; end < run.end && trails->shared[end] > run.depth;)
				end++;
			if (trails->list.items[first].length > run.depth)
				TRY(add_to_child(tree, parent,
						 (struct run){ first, end, run.depth + 1 }));
		}
	}
	return NULL;
}

/* Keeps the runs in `spare`, each child's together. */
static struct error *deal_runs(struct call_tree *tree, const struct call_node *parent)
{
	struct call_node *children = &tree->nodes.items[parent->first_child];

	TRY_ALLOC(vector_reserve(&tree->runs, tree->runs.count + tree->spare.count));
	for (u32 i = 0; i < parent->child_count; i++) {
		children[i].first_run = tree->runs.count;
		tree->runs.count += children[i].run_count;
		children[i].run_count = 0;
	}
	vector_for_each(spare, &tree->spare) {
		struct call_node *child = &tree->nodes.items[spare->child];

		tree->runs.items[child->first_run + child->run_count++] = spare->run;
	}
	for (u32 i = 0; i < parent->child_count; i++)
		tree->node_by_call.items[children[i].place->call] = 0;
	return NULL;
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
	TRY(deal_runs(tree, parent));
	TRY_ALLOC(merge_sort(&tree->nodes.items[first_child], parent->child_count, sizeof(*parent),
			     compare_nodes, &by_weight));
	return NULL;
}

void call_tree_deinit(struct call_tree *tree)
{
	vector_deinit(&tree->nodes);
	vector_deinit(&tree->runs);
	vector_deinit(&tree->spare);
	vector_deinit(&tree->node_by_call);
}
