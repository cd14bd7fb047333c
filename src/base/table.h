/*
 * The hash table: from a u64 to a pointer or a number. All zeros is empty. For longer keys, see the
 * interner. Slots move when the table changes, and their order must never show in output.
 */
#pragma once

#include "base/hash.h"

struct table_slot {
	u64 key;
	union {
		void *pointer;
		u64 number;
	};
};

struct table {
	/*
	 * A free one has the key 0. So that key itself has one more, after the `capacity` others.
	 */
	struct table_slot *slots;
	size_t count, capacity;
	bool has_zero;
};

struct table_slot *table_find_apart(const struct table *table, u64 key);

static inline struct table_slot *table_find(const struct table *table, u64 key)
{
	if (!table->count)
		return NULL;
	for (size_t mask = table->capacity - 1, i = hash_u64(key) & mask;; i = (i + 1) & mask) {
		if (!table->slots[i].key)
			return table->has_zero ? table_find_apart(table, key) : NULL;
		if (table->slots[i].key == key)
			return &table->slots[i];
	}
}

/* Starts to load the slots where `key` is looked for into the CPU's cache. */
static inline void table_prefetch(const struct table *table, u64 key)
{
	if (table->count)
		prefetch_bytes(&table->slots[hash_u64(key) & (table->capacity - 1)],
			       2 * CACHE_LINE);
}

/* The pointer stored under `key`, or NULL. */
static inline void *table_get(const struct table *table, u64 key)
{
	struct table_slot *slot = table_find(table, key);

	return slot ? slot->pointer : NULL;
}

/* The slot of `key`, added with a zero value if need be. NULL when memory runs out. */
MUST_CHECK struct table_slot *table_insert(struct table *table, u64 key);

void table_remove(struct table *table, u64 key);
void table_deinit(struct table *table);

/* The first used slot after `slot`, or the very first if that is NULL. */
struct table_slot *table_next(const struct table *table, const struct table_slot *slot);

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define table_for_each(slot, table)                                   \
	for (struct table_slot *slot = table_next(table, NULL); slot; \
	     slot = table_next(table, slot))
/* NOLINTEND(bugprone-macro-parentheses) */
