/*
 * Puts the profiles of several recordings into one. Events are matched by name, and mappings by
 * their file and build ID, so a location is one row wherever its library was loaded. Threads,
 * labels and stacks stay apart by input. Only events that have samples are kept. Where a recording
 * has several events of one name, the second becomes NAME#2, and so on.
 */
#pragma once

#include "profile/profile.h"

/* Zero it, and set the option. One thread at a time. */
struct profile_merger {
	/* Match functions by name alone, less the suffixes that compilers give to their clones. */
	bool across_builds;
	bool keeps_objects; /* a mapping keeps that of the first profile which has it */
	bool inlined_apart; /* but still tell a function from its inlined copies */

	struct profile profile; /* the result so far */
	struct interner event_keys, thread_keys, mapping_keys, function_keys, location_keys;
};

/* Afterwards `from` is good only for profile_deinit(). */
MUST_CHECK struct error *profile_merge(struct profile_merger *merger, struct profile *from,
				       unsigned int jobs);

/*
 * The same, but `from` stays as it is. A `weight` below 1 scales its values, and leaves out its
 * time index and the stacks of which less than half a sample remains.
 */
MUST_CHECK struct error *profile_merge_copy(struct profile_merger *merger,
					    const struct profile *from, double weight,
					    unsigned int jobs);
void profile_merger_deinit(struct profile_merger *merger);
