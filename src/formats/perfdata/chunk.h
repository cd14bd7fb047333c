/* The bytes of input that records point into. Any thread may hold and release them. */
#pragma once

#include <stdatomic.h>

#include "base/error.h"
#include "base/vector.h"

/* Whoever keeps a record holds its chunk. */
struct chunk {
	atomic_uint references;
	bool is_input_file, drops_in_groups;
	size_t capacity;
	u8 *data;
	void (*destroy)(struct chunk *chunk); /* NULL if free() does it */
};

/* With one reference; NULL when memory runs out. */
MUST_CHECK struct chunk *chunk_create(size_t capacity);
struct chunk *chunk_hold(struct chunk *chunk);
void chunk_release(struct chunk *chunk);

/* The first `size` bytes of a file, read-only. NULL if they cannot be mapped, or had better not. */
MUST_CHECK struct chunk *chunk_map_file(int fd, u64 size, const char *path);

/*
 * Where little of such a file is read, dropping its pages is a main cost. After this, that is done
 * in larger steps.
 */
void chunk_expect_sparse_reads(struct chunk *chunk);

/*
 * Says that the aligned range around `offset` is done with, so that a mapped file takes up no more
 * of the process's memory than one that is read. The bytes stay readable. Other chunks ignore it.
 */
#define CHUNK_DROP_SIZE (2 * MIB)
void chunk_drop_pages(const struct chunk *chunk, u64 offset);

/* The same from `start`, which is aligned, to `end`. Each call interrupts all our threads. */
void chunk_drop_range(const struct chunk *chunk, u64 start, u64 end);

/*
 * Hands out chunks and reuses those that nobody holds any longer, which spares the page faults of
 * fresh memory. Past a limit, new chunks are backed by temporary files. One thread at a time.
 */
struct chunk_pool {
	const char *scratch_directory;
	VECTOR(struct chunk *) chunks;
	size_t hand; /* where the next search begins */
	u64 bytes;
};

/* The caller gets a reference of its own. */
MUST_CHECK struct error *chunk_pool_get(struct chunk_pool *pool, size_t capacity,
					struct chunk **chunk);
void chunk_pool_deinit(struct chunk_pool *pool);
