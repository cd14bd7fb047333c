#include "base/interner.h"

#include "base/hash.h"
#include "base/memory.h"

#define FIRST_CAPACITY 16

struct interner_slot {
	u32 hash;
	u32 number_plus_one; /* zero in a free slot */
};

static struct interner_slot *probe(const struct interner *interner, u32 hash, const void *key,
				   size_t size)
{
	for (size_t mask = interner->capacity - 1, i = hash & mask;; i = (i + 1) & mask) {
		struct interner_slot *slot = &interner->slots[i];

		if (!slot->number_plus_one)
			return slot;
		if (slot->hash != hash)
			continue;

		struct bytes known = interner->keys.items[slot->number_plus_one - 1];

		if (known.size == size && (!size || memcmp(known.data, key, size) == 0))
			return slot;
	}
}

static bool grow(struct interner *interner)
{
	size_t capacity = interner->capacity ? interner->capacity * 2 : FIRST_CAPACITY;
	struct interner_slot *slots = memory_for_slots(capacity, sizeof(*slots));

	if (!slots)
		return false;
	for (size_t old = 0; old < interner->capacity; old++) {
		size_t i = interner->slots[old].hash & (capacity - 1);

		if (!interner->slots[old].number_plus_one)
			continue;
		while (slots[i].number_plus_one)
			i = (i + 1) & (capacity - 1);
		slots[i] = interner->slots[old];
	}
	free(interner->slots);
	interner->slots = slots;
	interner->capacity = capacity;
	return true;
}

u32 interner_add(struct interner *interner, const void *key, size_t size)
{
	if (interner->keys.count >= interner->capacity / 2 &&
	    (interner->keys.count > INT32_MAX || !grow(interner)))
		return INTERNER_NONE;

	u32 hash = hash_bytes(key, size);
	struct interner_slot *slot = probe(interner, hash, key, size);

	if (!slot->number_plus_one) {
		const u8 *copy = arena_copy(&interner->arena, key, size);

		if (!copy || !vector_push(&interner->keys, (struct bytes){ copy, size }))
			return INTERNER_NONE;
		*slot = (struct interner_slot){ hash, interner->keys.count };
	}
	return slot->number_plus_one - 1;
}

u32 interner_find(const struct interner *interner, const void *key, size_t size)
{
	if (!interner->capacity)
		return INTERNER_NONE;
	return probe(interner, hash_bytes(key, size), key, size)->number_plus_one - 1;
}

const void *interner_keep(struct interner *interner, const void *key, size_t size)
{
	u32 number = interner_add(interner, key, size);

	return number == INTERNER_NONE ? NULL : interner->keys.items[number].data;
}

const char *interner_string(struct interner *interner, const char *text)
{
	return interner_keep(interner, text, strlen(text));
}

void interner_deinit(struct interner *interner)
{
	vector_deinit(&interner->keys);
	free(interner->slots);
	arena_deinit(&interner->arena);
	*interner = (struct interner){};
}
