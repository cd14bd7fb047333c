/*
 * The tree that some ranges of paths make. A node's children are worked out only when someone asks
 * for them, so what stays under a threshold or folded away costs nothing. One thread at a time.
 */
#pragma once

#include "profile/paths.h"
#include "views/report/branch_notes.h"
#include "views/report/frames.h"

#define CALL_TREE_ROOT 0

struct call_node {
	const struct report_frame *frame; /* NULL in the root */
	struct totals all;
	struct totals own; /* of the paths that end here */
	u32 parent;
	size_t first_range;
	u32 range_count;
	u32 first_child, child_count; /* once it is expanded */
	size_t ranges_end;	      /* how many the tree had before those of its children */
	u32 notes;		      /* in the tree's list, if it has any */
	bool expanded;
};

/* A range of paths, with enough about them that it seldom has to look at their list. */
struct call_range {
	u32 first, end;
	u32 next; /* where the first path's next frame is in the paths' frames */
	u32 depth;
	u32 agreed; /* how many frames all its paths have, and have in common */
	u32 child;  /* during an expansion */
	struct totals totals;
};

/* All zeros is ready for call_tree_reset(). */
struct call_tree {
	const struct report_frames *frames;
	const struct paths *paths;
	VECTOR(struct call_node) nodes; /* they move when one is expanded */
	VECTOR(struct call_range) ranges, spare;
	VECTOR(struct branch_notes) notes;
	branch_places places;
	VECTOR(u32) node_by_call; /* zero between expansions */
};

MUST_CHECK struct error *call_tree_reset(struct call_tree *tree, const struct report_frames *frames,
					 const struct paths *paths, const struct path_range *start,
					 size_t range_count);

/*
 * The children come heaviest first if `by_weight`, and otherwise in perf's order of ties. Those
 * that have less than `least_period` cannot be expanded in turn, unless there is just one.
 */
MUST_CHECK struct error *call_tree_expand(struct call_tree *tree, u32 node, bool by_weight,
					  u64 least_period);

/* For a depth-first walk that is done with a node: frees all since the node was expanded. */
void call_tree_prune(struct call_tree *tree, u32 node);

/* The node's frame, and what is known of the branches there. */
void call_tree_write_label(const struct call_tree *tree, const struct call_node *node,
			   const struct call_graph_options *options, struct buffer *out);

void call_tree_deinit(struct call_tree *tree);

/* Whether all paths of an expanded node go on to the same frame. */
static inline bool call_node_continues(const struct call_node *node)
{
	return node->child_count == 1 && !node->own.samples;
}
