/* One member on its way into the cache, for the files that implement it. */
#pragma once

#include "base/output_file.h"
#include "store/cache/layout.h"

/* A member is written without a name; only under the cache's lock does it get its directory. */
struct addition {
	const struct cache_key *key;
	struct output_file file;
	int lock;
	struct buffer entry;   /* from the root; set by addition_lock() */
	const char *directory; /* the same with the root */
	struct arena arena;
};

#define ADDITION(cache_key) ((struct addition){ .key = (cache_key), .lock = -1 })

/* Opens `file`. */
MUST_CHECK struct error *addition_begin(struct addition *addition, mode_t mode);

/* Keeps other writers out from here on, and makes the entry. */
MUST_CHECK struct error *addition_lock(struct addition *addition);

/* Gives the file, if one was begun, its name in the entry, and links the ID to that. */
MUST_CHECK struct error *addition_commit(struct addition *addition, const char *member);

void addition_deinit(struct addition *addition);
