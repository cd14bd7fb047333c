/*
 * The group-by: sums the stacks by any key of their frames, in parallel. A stack counts towards
 * the self value of the groups of its sampled location, and towards the total of each group that
 * it passes through, but only once, however deep a recursion goes. Keys may have several levels,
 * which nest the groups.
 */
#pragma once

#include "profile/paths.h"

#define GROUP_KEY_MAX 80

/* One frame of one stack. */
struct stack_frame {
	u32 stack, frame;
	bool is_self; /* it stands for the sampled location, not for a part of the call chain */
};

struct grouping {
	const struct paths *paths; /* the stacks to count; expanded, if `totals` */
	enum profile_value weight;
	const u64 *weights; /* by stack; if not NULL, these count in place of that value */
	bool totals;	    /* without it, only the sampled locations are looked at */
	/* Each group lists where it begins in the paths of series 0, which must be sorted. */
	bool lists_ranges;

	/* Sums that are kept side by side, such as those of two inputs. NULL is one series. */
	const u32 *series; /* by labels */
	u32 series_count;

	/*
	 * Writes up to GROUP_KEY_MAX words and returns how many; none leaves the frame out. Any
	 * thread may call it. Its answer is taken to hold for all paths of the same context.
	 */
	size_t (*key)(const void *context, struct stack_frame frame, unsigned int level, u64 *key);
	const void *context;
	unsigned int level_count; /* 0 is the same as 1 */
	bool key_needs_stack;	  /* ask anew for the sampled location of each path */
};

struct group_sums {
	u64 self, total;
	u64 self_samples;
	u64 self_by_mode[CPU_MODE_COUNT];
};

struct group {
	u32 parent; /* PROFILE_NONE on the first level */
	unsigned int level;
	struct stack_frame first; /* in the earliest of its stacks */
	/* On the last level. For a sampled location, the range is of the whole path. */
	path_ranges ranges;
	u32 longest_path; /* among those ranges */
};

/* In the order in which the paths reach them, so a parent comes before its children. */
struct groups {
	VECTOR(struct group) list;
	VECTOR(struct group_sums) sums;
	u32 series_count;
};

/* Fills a zeroed struct, which the caller must deinit in any case. */
MUST_CHECK struct error *profile_group(const struct grouping *grouping, struct groups *groups);
void groups_deinit(struct groups *groups);

/* By series. */
static inline struct group_sums *group_sums(const struct groups *groups, size_t group)
{
	return &groups->sums.items[group * groups->series_count];
}
