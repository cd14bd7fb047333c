/*
 * Archives of the cache's entries for one recording, in the layout of `perf archive`. A bundle is
 * an archive that holds the recording, and such an archive inside.
 */
#pragma once

#include "tools/build_ids/collect.h"

#define BUNDLE_PREFIX "perf.all"
#define BUNDLE_PLAIN_SYMBOLS "perf.symbols.tar"
#define BUNDLE_SYMBOLS BUNDLE_PLAIN_SYMBOLS ".bz2"

/* With a recording, writes a bundle. */
MUST_CHECK struct error *archive_pack(const char *path, const struct collection *collection,
				      const struct recording *bundled, const struct log *log);

struct unpack_options {
	const struct log *log;
	const char *root; /* the cache */
	bool overwrite;	  /* a bundle's recording, which goes into the current directory */
};

/* A member that belongs in neither place is left out with a warning, and makes this fail. */
MUST_CHECK struct error *archive_unpack(const char *path, const struct unpack_options *options);
