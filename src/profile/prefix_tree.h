/* Stacks with their common beginnings shared. A node comes after its parent, and the root is 0. */
#pragma once

#include "base/table.h"
#include "profile/profile.h"

struct prefix_node {
	u32 parent;
	u32 label; /* a function, unless the tree's user says otherwise */
};

/* All zeros is empty, and lacks even the root. */
struct prefix_tree {
	VECTOR(struct prefix_node) nodes;
	struct table by_parent_and_label;
	u32 *leaves; /* from prefix_tree_build(), by stack; the root for one that was left out */
};

/* Moves *node to its child with that label. */
MUST_CHECK struct error *prefix_tree_descend(struct prefix_tree *tree, u32 label, u32 *node);

/*
 * Fills an empty tree, in parallel, with the stacks of one event, or of all for PROFILE_NONE: the
 * thread's name and then each function, inlined ones too. The nodes are numbered as if the stacks
 * were added one by one. Nothing can be added afterwards.
 */
MUST_CHECK struct error *prefix_tree_build(struct prefix_tree *tree, const struct profile *profile,
					   u32 event, unsigned int jobs);

struct prefix_visit {
	u32 node, depth; /* the root's children have depth 0 */
};

typedef VECTOR(struct prefix_visit) prefix_visits;

/*
 * Fills an empty list with all nodes but the root, each before its children, and siblings by name.
 */
MUST_CHECK struct error *prefix_tree_walk(const struct prefix_tree *tree,
					  const struct profile *profile, unsigned int jobs,
					  prefix_visits *visits);

void prefix_tree_deinit(struct prefix_tree *tree);
