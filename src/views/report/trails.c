/* A radix sort from the first place on, which learns what neighbours share as it goes. */
#include "views/report/trails.h"

/* The bucket of the trails that have no more places. */
#define ENDED 0
#define PREFETCH_DISTANCE 8

struct sorter {
	struct trails *trails;
	u32 *buckets;	     /* by trail, at the depth in hand */
	struct trail *spare; /* by trail */
	u32 *cursors;	     /* by bucket; zero between splits */
	VECTOR(u32) in_use;  /* buckets */
	runs pending;
};

static void sorter_deinit(struct sorter *sorter)
{
	free(sorter->buckets);
	free(sorter->spare);
	free(sorter->cursors);
	vector_deinit(&sorter->in_use);
	vector_deinit(&sorter->pending);
}

/* Returns whether the trails are in more than one. */
static bool find_buckets(struct sorter *sorter, struct run run)
{
	const struct trails *trails = sorter->trails;
	const struct place *places = trails->places->list.items;
	bool differ = false;

	for (u32 i = run.first; i < run.end; i++) {
		const struct trail *trail = &trails->list.items[i];

		if (i + PREFETCH_DISTANCE < run.end && trail[PREFETCH_DISTANCE].length > run.depth)
			prefetch_line(trail_link(trails, trail + PREFETCH_DISTANCE, run.depth));
		sorter->buckets[i] = trail->length == run.depth ?
					     ENDED :
					     places[trail_place(trails, trail, run.depth)].call + 1;
		differ |= sorter->buckets[i] != sorter->buckets[run.first];
	}
	return differ;
}

/* Moves the trails into their buckets, and queues each for sorting from `next_depth` on. */
static struct error *split(struct sorter *sorter, struct run run, u32 next_depth)
{
	struct trails *trails = sorter->trails;
	u32 at = run.first;

	sorter->in_use.count = 0;
	TRY_ALLOC(vector_push(&sorter->in_use, ENDED));
	for (u32 i = run.first; i < run.end; i++) {
		u32 bucket = sorter->buckets[i];

		if (!sorter->cursors[bucket]++ && bucket != ENDED)
			TRY_ALLOC(vector_push(&sorter->in_use, bucket));
		sorter->spare[i] = trails->list.items[i];
	}
	vector_for_each(bucket, &sorter->in_use) {
		u32 end = at + sorter->cursors[*bucket];

		if (end - at > 1 && *bucket != ENDED)
			TRY_ALLOC(
				vector_push(&sorter->pending, (struct run){ at, end, next_depth }));
		sorter->cursors[*bucket] = at;
		at = end;
	}
	for (u32 i = run.first; i < run.end; i++)
		trails->list.items[sorter->cursors[sorter->buckets[i]]++] = sorter->spare[i];
	vector_for_each(bucket, &sorter->in_use)
		sorter->cursors[*bucket] = 0;
	return NULL;
}

static struct error *sort_run(struct sorter *sorter, struct run run)
{
	bool differ;

	while (!(differ = find_buckets(sorter, run)) && sorter->buckets[run.first] != ENDED)
		run.depth++;
	for (u32 i = run.first + 1; i < run.end; i++)
		sorter->trails->shared[i] = run.depth;
	return differ ? split(sorter, run, run.depth + 1) : NULL;
}

static struct error *sort_trails(struct trails *trails)
{
	CLEANUP(sorter_deinit) struct sorter sorter = { .trails = trails };
	size_t count = trails->list.count, last_bucket = trails->places->call_count;

	TRY_ALLOC(sorter.buckets = calloc(count, sizeof(*sorter.buckets)));
	TRY_ALLOC(sorter.spare = calloc(count, sizeof(*sorter.spare)));
	for (size_t i = 0; i < count; i++) {
		sorter.buckets[i] = trails->list.items[i].group + 1;
		last_bucket = MAX(last_bucket, sorter.buckets[i]);
	}
	TRY_ALLOC(sorter.cursors = calloc(last_bucket + 1, sizeof(*sorter.cursors)));
	TRY(split(&sorter, (struct run){ 0, count, 0 }, 0));
	while (sorter.pending.count)
		TRY(sort_run(&sorter, sorter.pending.items[--sorter.pending.count]));
	return NULL;
}

struct error *trails_arrange(struct trails *trails)
{
	const struct profile_stack *stacks = trails->places->profile->stacks.items;
	size_t count = trails->list.count;

	TRY_ALLOC(trails->shared = calloc(count + 1, sizeof(*trails->shared)));
	TRY_ALLOC(trails->sums = calloc(count + 1, sizeof(*trails->sums)));
	if (count)
		TRY(sort_trails(trails));
	for (size_t i = 0; i < count; i++) {
		const struct profile_stack *stack = &stacks[trails->list.items[i].stack];

		trails->sums[i + 1].samples = trails->sums[i].samples + stack->samples;
		trails->sums[i + 1].period = trails->sums[i].period + stack->period;
	}
	return NULL;
}

void trails_prefetch_ahead(const struct trails *trails, size_t index)
{
	if (index + PREFETCH_DISTANCE >= trails->list.count)
		return;

	const struct trail *trail = &trails->list.items[index + PREFETCH_DISTANCE];
	const struct profile_stack *stack = &trails->places->profile->stacks.items[trail->stack];
	struct chain chain = { trail->first_link, trail->length };

	prefetch_line(stack);
	prefetch_line(&stack->period);
	if (!chain.length)
		return;
	if (trails->towards_leaf)
		chain.start -= chain.length - 1;
	prefetch_line(&trails->places->links.items[chain.start]);
	prefetch_line(&trails->places->links.items[chain.start + chain.length - 1]);
}

void trails_deinit(struct trails *trails)
{
	vector_deinit(&trails->list);
	free(TAKE(trails->shared));
	free(TAKE(trails->sums));
}
