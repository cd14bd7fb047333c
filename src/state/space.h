/*
 * An address space: disjoint ranges, each mapped from an object.
 *
 * It is a persistent tree. A copy is one more reference to the root, and a change copies only the
 * path that it touches, so a snapshot or a fork is free and a change takes logarithmic time. One
 * thread copies, changes and releases; any thread may search a copy that is kept alive for it.
 */
#pragma once

#include "symbols/object.h"

struct mapping {
	u64 start, end;
	u64 offset; /* the object's offset at `start` */
	struct object *object;
};

/* All zeros is empty. */
struct space {
	struct space_node *root;
};

/* Trims or splits whatever the mapping overlaps. An empty one changes nothing. */
MUST_CHECK struct error *space_insert(struct space *space, struct mapping mapping);
MUST_CHECK struct error *space_remove(struct space *space, u64 start, u64 end);

const struct mapping *space_find(struct space space, u64 address);

/* The first mapping that ends above `address`, or NULL. */
const struct mapping *space_next(struct space space, u64 address);

struct space space_copy(struct space space);
void space_release(struct space *space);

static inline u64 mapping_offset(const struct mapping *mapping, u64 address)
{
	return address - mapping->start + mapping->offset;
}

/* As object_read_code(), for an address in the mapping and no further than its end. */
static inline size_t mapping_read_code(const struct mapping *mapping, u64 address, void *code,
				       size_t size)
{
	return object_read_code(mapping->object, mapping_offset(mapping, address), code,
				MIN(size, mapping->end - address));
}
