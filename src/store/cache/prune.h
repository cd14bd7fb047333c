/* How large the cache's entries are and when they were last used, for making room. */
#pragma once

#include "store/cache/cache.h"

struct cache_usage {
	const struct cache_entry *entry;
	u64 size;    /* on disk; a file that entries share counts for the last that was used */
	time_t used; /* when a recording last needed it, or a member was last read */
};

typedef VECTOR(struct cache_usage) cache_usages;

/* Appends one for each entry, the most recently used first. */
MUST_CHECK struct error *cache_measure(const char *root, const struct cache_entries *entries,
				       cache_usages *usages);
