/* A sliding view of a byte stream, which keeps each record whole inside one chunk. */
#pragma once

#include "formats/perfdata/chunk.h"

struct window {
	/* Writes up to `size` more bytes of the stream, and none when it has no more for now. */
	struct error *(*fill)(struct window *window, u8 *data, size_t size, size_t *got);
	struct chunk_pool *pool;
	struct chunk *chunk;
	u8 *at, *end; /* the bytes not yet consumed */
};

static inline size_t window_size(const struct window *window)
{
	return window->end - window->at;
}

MUST_CHECK struct error *window_widen(struct window *window, u64 size);

/* Tries to have `size` bytes in view. Fewer mean that the stream has run dry. */
MUST_CHECK static inline struct error *window_want(struct window *window, u64 size)
{
	return likely(window_size(window) >= size) ? NULL : window_widen(window, size);
}

void window_deinit(struct window *window);
