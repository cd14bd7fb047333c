/*
 * The functions of a unit and the calls inlined into them, as a tree. One thread decodes it; then
 * any may search. All zeros is empty.
 */
#pragma once

#include "formats/dwarf/lines.h"

#define NO_SCOPE UINT32_MAX

struct scope {
	u32 entry;		      /* its offset in the unit */
	u32 named_by;		      /* the same, or that of its origin if it has no name itself */
	u32 parent;		      /* NO_SCOPE for a physical function */
	u32 after;		      /* the first scope that is not inside it */
	u32 first_range, range_count; /* of a function, in `outer_calls`; else in `inner_calls` */
	u32 call_file, call_line;
	struct line_part call_part;
	_Atomic(const char *) name; /* for the caller to remember */
};

struct scope_tree {
	const struct unit *unit;
	VECTOR(struct scope) scopes; /* each before those inside it */
	address_ranges functions;
	/* A large function has thousands of calls, whose ranges are searched side by side. */
	address_ranges outer_calls, inner_calls;
};

/* Keeps what comes before any damage. False when memory runs out. */
MUST_CHECK bool scope_tree_decode(struct scope_tree *tree, const struct unit *unit);
void scope_tree_deinit(struct scope_tree *tree);

/* The innermost scope at an address, or NULL. */
struct scope *scope_tree_find(const struct scope_tree *tree, u64 address);

static inline struct scope *scope_parent(const struct scope_tree *tree, const struct scope *scope)
{
	return scope->parent == NO_SCOPE ? NULL : &tree->scopes.items[scope->parent];
}
