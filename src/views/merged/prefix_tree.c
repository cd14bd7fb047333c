#include "views/merged/prefix_tree.h"

static struct error *add_node(struct prefix_tree *tree, u32 label, u32 *node)
{
	TRY_ALLOC(vector_extend(&tree->nodes, 1) && tree->nodes.count < UINT32_MAX);
	TRY_ALLOC(vector_push(&tree->nodes, (struct prefix_node){ *node, label }));
	*node = tree->nodes.count - 1;
	return NULL;
}

/* Most children directly follow their parent, and need no place in the table. */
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

struct error *prefix_tree_add_stack(struct prefix_tree *tree, const struct merged_profile *merged,
				    const struct merged_stack *stack, u32 *leaf)
{
	*leaf = 0;
	TRY(prefix_tree_descend(tree, merged->threads.items[stack->thread].function, leaf));
	for (u32 i = stack->location_count; i--;) {
		const struct merged_location *location =
			&merged->locations.items[stack->locations[i]];

		for (u32 depth = location->line_count; depth--;)
			TRY(prefix_tree_descend(tree, location->lines[depth].function, leaf));
	}
	return NULL;
}

struct sibling {
	u32 parent, node;
	const char *name;
};

static int compare_siblings(const void *a, const void *b)
{
	const struct sibling *first = a, *second = b;

	if (first->parent != second->parent)
		return COMPARE(first->parent, second->parent);
	return first->name == second->name ? COMPARE(first->node, second->node) :
					     strcmp(first->name, second->name);
}

struct error *prefix_tree_walk(const struct prefix_tree *tree, const struct merged_profile *merged,
			       prefix_visits *visits)
{
	const struct prefix_node *nodes = tree->nodes.items;
	AUTO_FREE VECTOR(struct sibling) siblings = {};
	AUTO_FREE struct links {
		u32 first_child, next_sibling;
	} *links = calloc(tree->nodes.count + 1, sizeof(*links));

	TRY_ALLOC(links);
	for (u32 node = 1; node < tree->nodes.count; node++)
		TRY_ALLOC(vector_push(
			&siblings,
			(struct sibling){ nodes[node].parent, node,
					  merged->functions.items[nodes[node].label].name }));
	vector_sort(&siblings, compare_siblings);
	for (size_t i = siblings.count; i--;) {
		struct sibling sibling = siblings.items[i];

		links[sibling.node].next_sibling = links[sibling.parent].first_child;
		links[sibling.parent].first_child = sibling.node;
	}
	for (u32 node = links[0].first_child, depth = 0; node;) {
		TRY_ALLOC(vector_push(visits, (struct prefix_visit){ node, depth }));
		if (links[node].first_child) {
			node = links[node].first_child;
			depth++;
			continue;
		}
		for (; depth && !links[node].next_sibling; depth--)
			node = nodes[node].parent;
		node = links[node].next_sibling;
	}
	return NULL;
}

void prefix_tree_deinit(struct prefix_tree *tree)
{
	vector_deinit(&tree->nodes);
	table_deinit(&tree->by_parent_and_label);
}
