#include "base/table.h"

#include "base/memory.h"

#define FIRST_CAPACITY 8

struct table_slot *table_find_apart(const struct table *table, u64 key)
{
	return key ? NULL : &table->slots[table->capacity];
}

static struct table_slot *free_slot(const struct table *table, u64 key)
{
	size_t mask = table->capacity - 1, i = hash_u64(key) & mask;

	if (!key)
		return &table->slots[table->capacity];
	while (table->slots[i].key)
		i = (i + 1) & mask;
	return &table->slots[i];
}

static bool grow(struct table *table)
{
	struct table grown = {
		.count = table->count,
		.capacity = table->capacity ? table->capacity * 2 : FIRST_CAPACITY,
		.has_zero = table->has_zero,
	};

	grown.slots = memory_for_slots(grown.capacity + 1, sizeof(*grown.slots));
	if (!grown.slots)
		return false;
	table_for_each(slot, table)
		*free_slot(&grown, slot->key) = *slot;
	free(table->slots);
	*table = grown;
	return true;
}

struct table_slot *table_insert(struct table *table, u64 key)
{
	struct table_slot *slot = table_find(table, key);

	if (slot)
		return slot;
	if (table->count >= table->capacity / 8 * 5 && !grow(table))
		return NULL;
	slot = free_slot(table, key);
	*slot = (struct table_slot){ .key = key, .number = 0 };
	table->has_zero |= !key;
	table->count++;
	return slot;
}

void table_remove(struct table *table, u64 key)
{
	struct table_slot *slot = table_find(table, key);

	if (!slot)
		return;
	table->count--;
	if (!key) {
		table->has_zero = false;
		return;
	}

	size_t mask = table->capacity - 1, hole = slot - table->slots;

	/* Pull back each later slot whose probe passed the hole, so no tombstones build up. */
	for (size_t i = (hole + 1) & mask; table->slots[i].key; i = (i + 1) & mask) {
		size_t home = hash_u64(table->slots[i].key) & mask;

		if (((i - home) & mask) >= ((i - hole) & mask)) {
			table->slots[hole] = table->slots[i];
			hole = i;
		}
	}
	table->slots[hole].key = 0;
}

void table_deinit(struct table *table)
{
	free(table->slots);
	*table = (struct table){};
}

struct table_slot *table_next(const struct table *table, const struct table_slot *slot)
{
	size_t i = slot ? slot - table->slots + 1 : 0;

	for (; i < table->capacity; i++) {
		if (table->slots[i].key)
			return &table->slots[i];
	}
	return i == table->capacity && table->has_zero ? &table->slots[i] : NULL;
}
