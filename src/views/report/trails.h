/*
 * Call chains read in one direction, and so ordered that those which begin alike are neighbours.
 * All the stacks that pass through a node of a call graph then lie in a few runs, whose totals are
 * differences of running sums. This keeps a graph's cost near its size, not the number of stacks.
 */
#pragma once

#include "views/report/places.h"

struct totals {
	u64 samples, period;
};

/* A stack's chain, or the part of it beyond some place. */
struct trail {
	u32 stack;
	u32 first_link, length;
	u32 group; /* trails of different groups are kept apart; a small number */
};

/* The neighbours from `first` up to `end`, from their `depth`th place on. They agree before it. */
struct run {
	u32 first, end, depth;
};

typedef VECTOR(struct run) runs;

/* The caller fills in the first three fields, and zeros the rest. */
struct trails {
	const struct places *places;
	bool towards_leaf;
	VECTOR(struct trail) list;

	u32 *shared;	     /* how many places each has in common with the one before */
	struct totals *sums; /* of all before each, and then of all */
};

/* Reorders the list. A trail comes before those that it is the beginning of. */
MUST_CHECK struct error *trails_arrange(struct trails *trails);
void trails_deinit(struct trails *trails);

/* For a pass over the list, whose order is not that of the stacks in memory. */
void trails_prefetch_ahead(const struct trails *trails, size_t index);

static inline const u32 *trail_link(const struct trails *trails, const struct trail *trail,
				    u32 depth)
{
	u32 link = trails->towards_leaf ? trail->first_link - depth : trail->first_link + depth;

	return &trails->places->links.items[link];
}

static inline u32 trail_place(const struct trails *trails, const struct trail *trail, u32 depth)
{
	return *trail_link(trails, trail, depth);
}

static inline void trails_add_totals(const struct trails *trails, u32 first, u32 end,
				     struct totals *totals)
{
	totals->samples += trails->sums[end].samples - trails->sums[first].samples;
	totals->period += trails->sums[end].period - trails->sums[first].period;
}
