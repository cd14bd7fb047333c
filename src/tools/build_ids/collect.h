/* Puts the files that a recording needs into the build ID cache. One thread at a time. */
#pragma once

#include "pipeline/hits.h"
#include "store/fingerprint.h"

struct collection {
	const char *root;	     /* the cache to fill */
	VECTOR(struct build_id) ids; /* the entries that the recording needs and `root` has */
	VECTOR(struct fingerprint)
	fingerprints;			 /* of its files, which tell the variants it needs */
	VECTOR(struct object *) lacking; /* objects with hits of which no file was found */
	u64 text_address;		 /* the host kernel's, which tells its boot */
	char *kcore_directory;		 /* in `root`, if the recording uses a cached kcore */
};

/*
 * Everything that naming, unwinding and source lines take: binaries, debug files, the vdso, the
 * kernel's symbols, modules, JIT maps and dumps. Downloads if the session's options allow it. With
 * ERROR_CORRUPT, all that the intact samples need was still collected.
 */
MUST_CHECK struct error *collect_recording(struct collection *collection, struct session *session);

/* The same for one object. */
MUST_CHECK struct error *collect_object(struct collection *collection, const struct hit *hit);

void collection_warn_of_lacking(const struct collection *collection, const struct log *log);
void collection_deinit(struct collection *collection);

/* The same into the session's own cache. */
MUST_CHECK struct error *cache_recording(struct session *session);

/* Just the binaries, vdso and kallsyms that the recorder left out. A failure is a warning. */
void cache_binaries(struct catalog *catalog, const struct hits *hits);
