/*
 * A first pass over a seekable part. It tells, at any point of the second pass, the earliest time
 * that is still to come, so records can be released in exact order without waiting for the end.
 */
#pragma once

#include "formats/perfdata/recording.h"

#define SURVEY_BLOCK_SIZE (64 * KIB)

/* For each block of record bytes, the earliest time from there on. */
typedef VECTOR(u64) survey;

/* Leaves it empty where round marks serve and a second pass would cost too much. */
MUST_CHECK struct error *survey_take(struct recording *recording, size_t part, survey *earliest);

/* `position` sums the sizes of the records read so far. */
static inline u64 survey_earliest(const survey *earliest, u64 position)
{
	u64 block = position / SURVEY_BLOCK_SIZE;

	return block < earliest->count ? earliest->items[block] : UINT64_MAX;
}

/* Such a record takes no part in the ordering. */
static inline bool record_is_untimed(const struct record *record)
{
	return record->time == 0 || record->time == UINT64_MAX;
}
