/*
 * Memory for things that die together. All zeros is empty; one thread at a time. Every function
 * that allocates gives NULL when memory runs out.
 */
#pragma once

#include "base/common.h"

struct arena {
	struct arena_block *newest;
	size_t used; /* of the newest block */
};

/* Zeroed, and aligned for any integer or pointer. */
MUST_CHECK void *arena_alloc(struct arena *arena, size_t size);
MUST_CHECK void *arena_array(struct arena *arena, size_t count, size_t item_size);

/* The same, but not zeroed. */
MUST_CHECK void *arena_reserve(struct arena *arena, size_t size);

/* The copy is followed by a NUL, so this also makes a string of a slice. */
MUST_CHECK void *arena_copy(struct arena *arena, const void *data, size_t size);
MUST_CHECK char *arena_string(struct arena *arena, const char *text);
MUST_CHECK char *arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);

/* Forgets the contents, but keeps a block for what comes next. */
void arena_clear(struct arena *arena);
void arena_deinit(struct arena *arena);
