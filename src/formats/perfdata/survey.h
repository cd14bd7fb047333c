/*
 * A first pass over a seekable part, made in parallel as far as the part is mapped. It tells, at
 * any point of the second pass, the earliest time that is still to come, so records can be released
 * in exact order without waiting for the end.
 */
#pragma once

#include "formats/perfdata/mapped_part.h"

#define SURVEY_STEP (64 * KIB)
/* A larger file may not fit in the page cache, and would come from the disk twice. */
#define LARGEST_CHEAP_PART (2 * GIB)

/* For each step of so many record bytes, the earliest time from there on. */
typedef VECTOR(u64) survey;

/* See struct read_options. */
struct survey_threads {
	unsigned int jobs;
	const atomic_uint *busy;
};

/* Leaves it empty where round marks serve and a second pass would cost too much. */
MUST_CHECK struct error *survey_take(struct recording *recording, size_t part,
				     struct mapped_part *mapped, struct survey_threads threads,
				     survey *earliest);

/* `position` sums the sizes of the records read so far. */
static inline u64 survey_earliest(const survey *earliest, u64 position)
{
	u64 step = position / SURVEY_STEP;

	return step < earliest->count ? earliest->items[step] : UINT64_MAX;
}
