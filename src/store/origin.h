/*
 * Was the recording made on this machine, under the running kernel, in this boot? Any thread may
 * ask. A killed recording has no features, so the kernel's own mapping record counts as evidence.
 */
#pragma once

#include "store/store.h"

enum likeness {
	LIKENESS_UNKNOWN,
	LIKENESS_SAME,
	LIKENESS_OTHER,
};

struct origin {
	enum likeness kernel; /* by architecture, release and build ID; failing those, as `boot` */
	enum likeness boot;   /* by the kernel's text address, and the time of the recording */
	/* The kernel or its text address differs, so a path alone says nothing about a file. */
	bool elsewhere;
	const char *difference; /* the first that was found, as a clause; NULL if there is none */

	struct build_id recorded_kernel_id, running_kernel_id;
	/* The recording was over by then. Zero where that is not known, as for a live pipe. */
	struct timespec ended;
	struct timespec began; /* roughly; zero unless the recording gives its duration */
};

/* For the store, which frees it. NULL when memory runs out. */
struct origin_state *origin_state_create(void);

/*
 * The thread that reads records calls this with the host's "[kernel.kallsyms]..." record, which
 * counts if it comes before the first question.
 */
void origin_note_kernel_map(struct store *store, const struct mmap_record *mmap);

/* Never NULL. Without a recording nothing is known, and nothing differs. */
const struct origin *origin_of(struct store *store);

/* None if /sys does not show it. */
struct build_id running_kernel_id(void);

static inline bool is_later(struct timespec a, struct timespec b)
{
	return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}
