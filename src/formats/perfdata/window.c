#include "formats/perfdata/window.h"

/* Small enough to stay in the CPU's cache between the read and the walk over its records. */
#define CHUNK_SIZE (256 * KIB)

static struct error *move_to_new_chunk(struct window *window, u64 wanted)
{
	size_t kept = window_size(window);
	struct chunk *chunk;

	/* A size from the input is believed only as fast as its bytes arrive. */
	TRY(chunk_pool_get(window->pool, MAX(CHUNK_SIZE, MIN(wanted, (u64)kept * 4)), &chunk));
	if (kept)
		memcpy(chunk->data, window->at, kept);
	chunk_release(window->chunk);
	window->chunk = chunk;
	window->at = chunk->data;
	window->end = chunk->data + kept;
	return NULL;
}

static size_t room(const struct window *window)
{
	return window->chunk ? window->chunk->data + window->chunk->capacity - window->end : 0;
}

struct error *window_widen(struct window *window, u64 size)
{
	while (window_size(window) < size) {
		size_t got;

		if (!room(window))
			TRY(move_to_new_chunk(window, size));
		TRY(window->fill(window, window->end, room(window), &got));
		if (!got)
			break;
		window->end += got;
	}
	return NULL;
}

void window_deinit(struct window *window)
{
	chunk_release(TAKE(window->chunk));
}
