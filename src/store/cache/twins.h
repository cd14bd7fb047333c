/* Finds the copy that the cache has of a file already, under a local ID. Any thread may call. */
#pragma once

#include "store/cache/cache.h"

/* Whether two open files have the same contents. */
bool files_are_equal(int a, int b);

/* Sets `path` to a file with the contents of `fd` that the key's name has under any label. */
bool cache_find_labelled_twin(const struct cache_key *key, int fd, struct buffer *path);

/*
 * The hash under which an ELF file was added from the key's name, if its size, time and fingerprint
 * are still the copy's; else none. That spares reading all of it.
 */
struct build_id cache_recall_hash(const struct cache_key *key, int fd);
