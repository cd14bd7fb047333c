/* The files that a recording is written to, one after the other. Usually there is just one. */
#pragma once

#include "tools/record/preamble.h"

/* All zeros but `options` is before the first. */
struct record_files {
	const struct record_options *options;
	struct output output; /* the present file, which stays at this address */
	bool is_open;

	const char *path;	     /* of the last one that was begun, or NULL */
	u64 finished_size;	     /* of all that were finished */
	struct writer_totals totals; /* of the last of them */

	VECTOR(const char *) kept; /* oldest first */
	u64 last_stamp;		   /* in a file's name, in hundredths of a second */
	struct arena arena;
};

MUST_CHECK struct error *record_files_begin(struct record_files *files,
					    const struct preamble *preamble);

/* Makes the present file whole. `build_ids` is its table of them, and may be empty. */
MUST_CHECK struct error *record_files_finish(struct record_files *files, struct composer *build_ids,
					     const struct sampler_totals *samples);

void record_files_deinit(struct record_files *files);
