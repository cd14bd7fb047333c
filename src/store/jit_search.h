/* Finds the file in which a runtime describes its code, and decides whether to believe it. */
#pragma once

#include "store/search.h"

/* What the recording says of the process that wrote the file. */
struct jit_writer {
	s32 pid;
	u64 born;     /* on the samples' clock; 0 if the process ran before the recording */
	bool is_dump; /* the file is a jitdump, and not a perf map */
};

/* Gives a path to free, or NULL and the reason. For OBJECT_JIT; any thread may call. */
char *jit_search(struct file_query query, const struct jit_writer *writer, enum trust *trust,
		 enum unknown_reason *reason);

/* The ID under which the caches are searched for the file, as CACHE_ELF. */
struct build_id jit_cache_id(const struct store *store, const struct object_identity *identity);
