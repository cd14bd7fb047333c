/*
 * A path is a stack with its inlined frames spelt out, read in one direction. Once a list of them
 * is sorted, those that begin alike are neighbours. All the stacks that pass through a node of a
 * call graph then lie in a few ranges, whose totals are differences of running sums. This keeps a
 * graph's cost near its size, not the number of stacks.
 */
#pragma once

#include "profile/profile.h"

#define PATHS_PER_BLOCK 32

struct totals {
	u64 samples, period;
};

static inline void add_stack_totals(const struct profile *profile, u32 stack, struct totals *totals)
{
	totals->samples += stack_value(profile, stack, PROFILE_SAMPLES);
	totals->period += stack_value(profile, stack, PROFILE_PERIOD);
}

struct path {
	u32 stack;
	u32 context; /* paths of different contexts are kept apart */
	union {
		u32 skipped; /* before paths_expand(): how many frames to leave off its beginning */
		u32 start;   /* afterwards: where it is in `frames` */
	};
	u32 length;
};

/* The neighbours from `first` up to `end`, from their `depth`th frame on. They agree before it. */
struct path_range {
	u32 first, end, depth;
};

typedef VECTOR(struct path_range) path_ranges;

/* The caller fills in the first paragraph, and zeros the rest. */
struct paths {
	const struct profile *profile;
	/*
	 * By frame, and needed for sorting: equal for frames that count as one. PROFILE_NONE hides.
	 */
	const u32 *keys;
	bool from_root;
	bool call_chains_only; /* a stack without one has an empty path, and not its leaf */
	unsigned int jobs;
	VECTOR(struct path) list;

	u32 *frames;
	u32 *shared;	     /* how many frames each has in common with the one before */
	u32 *least_shared;   /* in each block of PATHS_PER_BLOCK */
	struct totals *sums; /* of all before each, and then of all */
};

MUST_CHECK struct error *paths_expand(struct paths *paths);

enum path_order {
	/* Where paths part, they keep the order that the first of each branch had in the list. */
	PATHS_BY_APPEARANCE,
	/* The same, but a path comes before all those that it is the beginning of. */
	PATHS_ENDED_FIRST,
};

/* Reorders the expanded paths, and fills in `shared`. */
MUST_CHECK struct error *paths_sort(struct paths *paths, enum path_order order);

/* After sorting: fills in `sums` and `least_shared`. */
MUST_CHECK struct error *paths_sum(struct paths *paths);

void paths_deinit(struct paths *paths);

static inline const u32 *path_frames(const struct paths *paths, const struct path *path)
{
	return &paths->frames[path->start];
}

/*
 * The end of the neighbours from `first` on that agree beyond `depth`, but at most `limit`. Lowers
 * *agreed to the number of frames that they all have in common.
 */
static inline u32 paths_find_end(const struct paths *paths, u32 first, u32 limit, u32 depth,
				 u32 *agreed)
{
	u32 end = first + 1, least = *agreed;

	while (end < limit && paths->shared[end] > depth) {
		bool skips_block = end % PATHS_PER_BLOCK == 0 && limit - end >= PATHS_PER_BLOCK &&
				   paths->least_shared[end / PATHS_PER_BLOCK] > depth;
		u32 shared = skips_block ? paths->least_shared[end / PATHS_PER_BLOCK] :
					   paths->shared[end];

		least = MIN(least, shared);
		end += skips_block ? PATHS_PER_BLOCK : 1;
	}
	*agreed = least;
	return end;
}

static inline void paths_add_totals(const struct paths *paths, u32 first, u32 end,
				    struct totals *totals)
{
	totals->samples += paths->sums[end].samples - paths->sums[first].samples;
	totals->period += paths->sums[end].period - paths->sums[first].period;
}
