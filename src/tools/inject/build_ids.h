/* The stage of `inject` that stamps a recording with the build IDs of its objects. */
#pragma once

#include "tools/inject/inject.h"

struct build_id_options {
	bool every_object; /* not just those with hits */
	bool in_mappings;  /* in RECORD_MMAP2, and without `every_object` only used ones stay */
	/* "ID PATH,ID PATH...", or "file://LIST" with one on each line; may be NULL. */
	const char *known;
};

MUST_CHECK struct error *inject_build_ids(struct inject *inject,
					  const struct build_id_options *options);
