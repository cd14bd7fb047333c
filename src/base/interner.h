/*
 * Numbers distinct byte strings 0, 1, 2... in order of arrival, and keeps a copy of each that never
 * moves. With a vector beside it, it is a table for keys of any shape (which must have no padding).
 * All zeros is empty; one thread at a time.
 */
#pragma once

#include "base/arena.h"
#include "base/vector.h"

#define INTERNER_NONE UINT32_MAX

struct interner {
	VECTOR(struct bytes) keys; /* by number; each is 8-byte aligned and followed by a NUL */
	struct interner_slot *slots;
	size_t capacity;
	struct arena arena;
};

/* The key's number, which is the former keys.count if it is new. INTERNER_NONE without memory. */
MUST_CHECK u32 interner_add(struct interner *interner, const void *key, size_t size);

/* The key's number, or INTERNER_NONE. */
u32 interner_find(const struct interner *interner, const void *key, size_t size);

/* The lasting copy of a key or a string, or NULL without memory. Equal ones give equal pointers. */
MUST_CHECK const void *interner_keep(struct interner *interner, const void *key, size_t size);
MUST_CHECK const char *interner_string(struct interner *interner, const char *text);

void interner_deinit(struct interner *interner);
