/*
 * Merges the runs of a slice, one entry at a time. Which run is next cannot be foreseen, so a heap
 * would cost the CPU a wrong guess at every level. Here only equal times take a branch.
 */
#pragma once

#include "formats/perfdata/run_heap.h"

struct contestant {
	u64 time; /* UINT64_MAX if its run is used up */
	size_t run;
};

struct run_tournament {
	const struct sorted_run *runs;
	size_t count;
	/*
	 * A binary tree, with the root at 1 and the runs from `count` on. A node is its best leaf.
	 */
	struct contestant nodes[2 * MOST_RUNS_PER_SLICE];
};

static inline struct contestant contestant_of(const struct sorted_run *runs, size_t run)
{
	return (struct contestant){ likely(runs[run].at < runs[run].end) ? runs[run].at->time :
									   UINT64_MAX,
				    run };
}

static inline struct contestant earlier_of(const struct sorted_run *runs, struct contestant a,
					   struct contestant b)
{
	if (unlikely(a.time == b.time))
		return runs[a.run].arrival < runs[b.run].arrival ? a : b;
	return (struct contestant){ MIN(a.time, b.time),
				    a.run ^ ((a.run ^ b.run) & -(size_t)(b.time < a.time)) };
}

/* This and the next give the number of the run whose entry is first. It is empty once all are. */
static inline size_t run_tournament_begin(struct run_tournament *tournament,
					  const struct sorted_run *runs, size_t count)
{
	struct contestant *nodes = tournament->nodes, best = {};

	tournament->runs = runs;
	tournament->count = count;
	for (size_t i = 0; i < count; i++)
		nodes[count + i] = contestant_of(runs, i);
	for (size_t i = count; i-- > 1;)
		nodes[i] = best = earlier_of(runs, nodes[2 * i], nodes[2 * i + 1]);
	return best.run;
}

/* After that run has advanced. */
static inline size_t run_tournament_replay(struct run_tournament *tournament, size_t run)
{
	struct contestant best = contestant_of(tournament->runs, run);

	for (size_t i = tournament->count + run; i > 1; i /= 2) {
		tournament->nodes[i] = best;
		best = earlier_of(tournament->runs, best, tournament->nodes[i ^ 1]);
	}
	return best.run;
}
