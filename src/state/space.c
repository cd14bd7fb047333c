/*
 * A treap. A node with one reference, below nodes with one reference, belongs to a single space and
 * may change in place. Each change first makes its paths so, which is all that can fail.
 */
#include "state/space.h"

#include "base/hash.h"

enum side {
	LOWER,
	HIGHER,
};

struct space_node {
	struct mapping mapping;
	struct space_node *children[2];
	u32 priority;
	u32 references;
};

static struct space_node *hold(struct space_node *node)
{
	if (node)
		node->references++;
	return node;
}

static void release(struct space_node *node)
{
	while (node && --node->references == 0) {
		struct space_node *higher = node->children[HIGHER];

		release(node->children[LOWER]);
		free(node);
		node = higher;
	}
}

static struct space_node *create_node(struct mapping mapping)
{
	struct space_node *node = malloc(sizeof(*node));

	/* The node's own address goes in, so that no input can choose the tree's shape. */
	if (node)
		*node = (struct space_node){
			.mapping = mapping,
			.priority = hash_u64((uintptr_t)node ^ hash_u64(mapping.start)),
			.references = 1,
		};
	return node;
}

static enum side side_towards(const struct space_node *node, u64 address)
{
	return node->mapping.start < address ? HIGHER : LOWER;
}

/* Unshares the path along which split() would cut. Gives the last mapping that starts below. */
static bool own_path(struct space_node **link, u64 address, struct mapping **below)
{
	for (*below = NULL; *link; link = &(*link)->children[side_towards(*link, address)]) {
		struct space_node *shared = *link;

		if (shared->references > 1) {
			struct space_node *copy = malloc(sizeof(*copy));

			if (!copy)
				return false;
			*copy = (struct space_node){
				.mapping = shared->mapping,
				.children = { hold(shared->children[LOWER]),
					      hold(shared->children[HIGHER]) },
				.priority = shared->priority,
				.references = 1,
			};
			shared->references--;
			*link = copy;
		}
		if (side_towards(*link, address) == HIGHER)
			*below = &(*link)->mapping;
	}
	return true;
}

/* Into the mappings that start below `address`, and the others. */
static void split(struct space_node *node, u64 address, struct space_node **lower,
		  struct space_node **higher)
{
	while (node) {
		if (side_towards(node, address) == HIGHER) {
			*lower = node;
			lower = &node->children[HIGHER];
			node = *lower;
		} else {
			*higher = node;
			higher = &node->children[LOWER];
			node = *higher;
		}
	}
	*lower = *higher = NULL;
}

static struct space_node *join(struct space_node *lower, struct space_node *higher)
{
	struct space_node *root, **link = &root;

	while (lower && higher) {
		if (lower->priority > higher->priority) {
			*link = lower;
			link = &lower->children[HIGHER];
			lower = *link;
		} else {
			*link = higher;
			link = &higher->children[LOWER];
			higher = *link;
		}
	}
	*link = lower ? lower : higher;
	return root;
}

/* Consumes `replacement`, which may be NULL. */
static struct error *replace_range(struct space *space, u64 start, u64 end,
				   struct space_node *replacement)
{
	struct space_node *lower, *rest, *covered, *higher, *tail = NULL;
	struct mapping *at_start, *at_end;
	bool ready =
		own_path(&space->root, start, &at_start) && own_path(&space->root, end, &at_end);

	if (ready && at_end && at_end->end > end) {
		tail = create_node((struct mapping){ end, at_end->end, mapping_offset(at_end, end),
						     at_end->object });
		ready = tail;
	}
	if (!ready) {
		release(replacement);
		return error_no_memory();
	}
	if (at_start && at_start->end > start)
		at_start->end = start;
	split(space->root, start, &lower, &rest);
	split(rest, end, &covered, &higher);
	release(covered);
	space->root = join(join(lower, replacement), join(tail, higher));
	return NULL;
}

struct error *space_insert(struct space *space, struct mapping mapping)
{
	if (mapping.start >= mapping.end)
		return NULL;

	struct space_node *node = create_node(mapping);

	TRY_ALLOC(node);
	return replace_range(space, mapping.start, mapping.end, node);
}

struct error *space_remove(struct space *space, u64 start, u64 end)
{
	return start < end ? replace_range(space, start, end, NULL) : NULL;
}

const struct mapping *space_next(struct space space, u64 address)
{
	const struct mapping *next = NULL;

	for (const struct space_node *node = space.root; node;) {
		if (node->mapping.end <= address) {
			node = node->children[HIGHER];
			continue;
		}
		next = &node->mapping;
		if (next->start <= address)
			break;
		node = node->children[LOWER];
	}
	return next;
}

const struct mapping *space_find(struct space space, u64 address)
{
	const struct mapping *next = space_next(space, address);

	return next && next->start <= address ? next : NULL;
}

struct space space_copy(struct space space)
{
	return (struct space){ hold(space.root) };
}

void space_release(struct space *space)
{
	release(TAKE(space->root));
}
