/* Stacks with their common beginnings shared. A node comes after its parent, and the root is 0. */
#pragma once

#include "views/merged/merged.h"

struct prefix_node {
	u32 parent;
	u32 label; /* a function, unless the tree's user says otherwise */
};

/* All zeros is empty, and lacks even the root. */
struct prefix_tree {
	VECTOR(struct prefix_node) nodes;
	struct table by_parent_and_label;
};

/* Moves *node to its child with that label. */
MUST_CHECK struct error *prefix_tree_descend(struct prefix_tree *tree, u32 label, u32 *node);

/* Adds the thread's name and each function, inlined ones too, and gives the leaf. */
MUST_CHECK struct error *prefix_tree_add_stack(struct prefix_tree *tree,
					       const struct merged_profile *merged,
					       const struct merged_stack *stack, u32 *leaf);

struct prefix_visit {
	u32 node, depth; /* the root's children have depth 0 */
};

typedef VECTOR(struct prefix_visit) prefix_visits;

/* All nodes but the root, each before its children, and siblings by name. */
MUST_CHECK struct error *prefix_tree_walk(const struct prefix_tree *tree,
					  const struct merged_profile *merged,
					  prefix_visits *visits);

void prefix_tree_deinit(struct prefix_tree *tree);
