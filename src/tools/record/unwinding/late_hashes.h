/*
 * The capture amends the mapping of a file without a build ID with a hash of that file, which can
 * take seconds. Unwinding does not wait for it. Such amendments go round the pipeline, where they
 * would come too late, and meet their originals again here. No round of the output ends in between.
 */
#pragma once

#include "events/destination.h"

/* All zeros is empty. */
struct late_hashes {
	struct buffer waiting, spare;
	bool are_expected;
	u64 expected_since; /* the time of the earliest mapping that may yet be amended */
	u64 written_until;  /* the time of the last record that came out of the pipeline */
};

void late_hashes_deinit(struct late_hashes *hashes);

/* For each RECORD_MMAP2 on its way into the pipeline. True if it was put aside instead. */
bool late_hashes_divert(struct late_hashes *hashes, const struct record *record);

/* The capture has amended all that it was going to. */
static inline void late_hashes_settle(struct late_hashes *hashes)
{
	hashes->are_expected = false;
}

/* Writes records from the pipeline, and then the amendments of those; or with `is_last`, all. */
MUST_CHECK struct error *late_hashes_write(struct late_hashes *hashes, struct bytes records,
					   const struct events *events, bool is_last,
					   struct destination *destination);

static inline bool late_hashes_allow_round(const struct late_hashes *hashes)
{
	return !hashes->are_expected || hashes->written_until < hashes->expected_since;
}
