/*
 * IDs of our own for what has no build ID. They are 20 bytes, the last four a tag, and serve
 * wherever a build ID does: in the cache and in archives. They must not reach other tools as build
 * IDs, since those would refuse the file. So a RECORD_MMAP2 holds one with MISC_MMAP_BUILD_ID and
 * a length of zero, and no build ID table ever does. Any thread may call.
 */
#pragma once

#include "base/build_id.h"
#include "base/error.h"

enum local_id_kind {
	LOCAL_ID_NONE,	   /* a real build ID, or none at all */
	LOCAL_ID_CONTENTS, /* the XXH3-128 hash of a whole file */
	LOCAL_ID_LABEL,	   /* a unique name for a file that still grows, such as a JIT's map */
};

enum local_id_kind local_id_kind(const struct build_id *id);

struct build_id local_id_of_contents(struct bytes contents);

/* The same for a file, from its start, whatever the position of `fd`. */
MUST_CHECK struct error *local_id_of_file(int fd, const char *path, struct build_id *id);

/* `description` is whatever tells this file from all others. */
struct build_id local_id_label(struct bytes description);
