/*
 * The copies of kallsyms that the store's caches hold of one kernel. Only their paths speak for
 * them, so the caller holds each against the recording. Any thread may call.
 */
#pragma once

#include "store/store.h"

struct kallsyms_query {
	const struct store *store;
	struct build_id id;    /* the kernel's, or a label */
	const char *reference; /* a symbol, such as "_text" */
	u64 reference_address; /* where the recording has it */
};

/* Sets `path` to the `index`th copy, from the likeliest on. False past the last. */
bool kallsyms_find_cached(const struct kallsyms_query *query, size_t index, struct buffer *path);

/* Sets `path` to the one beside the newest cached kcore of the recorded boot. */
bool kallsyms_find_with_kcore(const struct kallsyms_query *query, struct buffer *path);
