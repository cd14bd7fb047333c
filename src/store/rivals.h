/* The choice among the files that have passed as one binary. Any thread may call. */
#pragma once

#include "store/binary_search.h"

/* What ties a file with the right build ID to the mapping, besides its segments. */
enum tie {
	TIE_NO_CODE,
	TIE_DOUBTFUL, /* it is newer than the recording, or this is another machine's path */
	TIE_CACHED,
	TIE_CACHED_BY_PATH, /* perf filed it under the recorded path */
	TIE_LIKELY,	    /* it has been at the recorded path since before the recording ended */
	TIE_USER,
	TIE_CERTAIN, /* by its tag or its inode */
};

struct rival {
	struct elf_file *file;
	enum trust trust;
	enum tie tie;
	enum fit fit;
	u64 member_offset;
};

typedef VECTOR(struct rival) rivals;

/* Takes the files of at least one rival, and gives `found` the best, or none if that is open. */
void rivals_choose(const struct file_query *query, rivals *all, struct found_binary *found);

/*
 * Takes a file that is known not to be the mapped one. If it agrees with that, as the original of a
 * patched and stripped copy does, it may still give names, since those go by address.
 */
void rivals_admit_for_names(const struct file_query *query, struct elf_file *file,
			    struct found_binary *found);
