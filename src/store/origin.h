/*
 * Was the recording made on this machine, under the running kernel, in this boot? Any thread may
 * ask. A killed recording has no features, so the kernel's own mapping record counts as evidence.
 */
#pragma once

#include "base/file_status.h"
#include "store/store.h"
#include "store/unknown.h"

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
	bool is_this_machine; /* by its host name, which counts only for the reason that is given */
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

/* Why a file without a build ID does not count for a recording from `elsewhere`. */
static inline enum unknown_reason origin_reason(const struct origin *origin)
{
	return origin->elsewhere && !origin->is_this_machine ? UNKNOWN_OTHER_MACHINE :
							       UNKNOWN_FILE_UNIDENTIFIED;
}

/*
 * When a file was written, against a moment `time` of the samples' clock. Without a wall clock in
 * the recording, only a bound follows from its end. These ask nothing of the running kernel.
 */
enum write_time {
	WRITTEN_BEFORE,		  /* the recording, or nothing is known of that */
	WRITTEN_DURING,		  /* and perhaps before `time` */
	WRITTEN_AFTER_THE_MOMENT, /* but before the recording ended */
	WRITTEN_AFTER_THE_END,
};

enum write_time origin_date_write(const struct recording *recording, struct timespec written,
				  u64 time);

/* None if /sys does not show it. */
struct build_id running_kernel_id(void);
