/* For the code that fills a profile's tables: snapshots and merging. */
#pragma once

#include "profile/profile.h"

/* Gives the number of `key`, an array, and appends the row to `table` if that is new. */
#define FIND_OR_ADD(keys, key, table, row, number)                                \
	do {                                                                      \
		*(number) = interner_add(keys, key, sizeof(key));                 \
		TRY_ALLOC(*(number) != INTERNER_NONE);                            \
		TRY_ALLOC(*(number) < (table)->count || vector_push(table, row)); \
	} while (0)

/* Moves a stack down to the row `to`, and its locations to the end of the rows before that. */
void profile_stacks_move(struct profile_stacks *stacks, u32 from, u32 to, u64 *location_count);

/* These keep the rows that there are, and leave the new ones to be filled in. */
MUST_CHECK struct error *profile_stacks_resize(struct profile_stacks *stacks, size_t count,
					       size_t location_count);
MUST_CHECK struct error *profile_samples_resize(struct profile_samples *samples, size_t count);

/*
 * Replaces the labels and locations of all stacks by the numbers that these arrays have for them.
 */
MUST_CHECK struct error *profile_stacks_renumber(struct profile_stacks *stacks, const u32 *labels,
						 const u32 *locations, unsigned int jobs);

/* Starting a thread takes about as long as going through this many stacks. */
#define STACKS_PER_SLICE 4096

/* Replaces the labels' trace and details by the profile's own copies. */
MUST_CHECK struct error *profile_keep_labels(struct profile *profile,
					     struct profile_labels *labels);
