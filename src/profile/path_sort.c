/*
 * Sorts paths by splitting ranges. Each path of a range is compared with the first one, and goes
 * into a bucket for the depth and the frame at which it leaves that. The buckets are split in turn.
 * So a path is read a few times in long pieces, and not once for each of its frames.
 *
 * Large ranges are split one by one with the comparing done in parallel, and the many small ones
 * that remain are shared out among the threads.
 */
#include "base/hash.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "profile/paths.h"
#include "profile/tables.h"

#define ENDED PROFILE_NONE
#define PREFETCH_DISTANCE 8
#define RANGES_PER_THREAD 4
#define FEW_BUCKETS 48

/* Where a path leaves the first of its range, and by which key; or ENDED. */
struct fork {
	u32 depth, key;
};

struct bucket {
	struct fork fork;
	u32 count; /* and then where its next path goes */
};

/* One thread's. */
struct splitter {
	_Alignas(CACHE_LINE) VECTOR(u32) slots; /* a hash table of bucket numbers, one too high */
	VECTOR(struct bucket) buckets;
	VECTOR(u64) ranking; /* a rank in the upper half, and a bucket in the lower */
	VECTOR(struct path) spare;
	path_ranges pending;
};

struct sorter {
	struct paths *paths;
	enum path_order order;
	struct fork *forks; /* by path; and then the number of its bucket, as the key */
	struct splitter *splitters;
	size_t threads;
	struct path_range large; /* the one in hand */
	path_ranges small;
};

static void sorter_deinit(struct sorter *sorter)
{
	for (size_t i = 0; sorter->splitters && i < sorter->threads; i++) {
		vector_deinit(&sorter->splitters[i].slots);
		vector_deinit(&sorter->splitters[i].buckets);
		vector_deinit(&sorter->splitters[i].ranking);
		vector_deinit(&sorter->splitters[i].spare);
		vector_deinit(&sorter->splitters[i].pending);
	}
	free(sorter->splitters);
	free(sorter->forks);
	vector_deinit(&sorter->small);
}

static void find_forks(const struct sorter *sorter, struct path_range range, size_t first,
		       size_t end)
{
	const struct paths *paths = sorter->paths;
	const struct path *list = paths->list.items;
	const u32 *model = path_frames(paths, &list[range.first]), *keys = paths->keys;
	u32 model_length = list[range.first].length;

	for (size_t i = first; i < end; i++) {
		const u32 *frames = path_frames(paths, &list[i]);
		u32 depth = range.depth, most = MIN(list[i].length, model_length);

		if (i + PREFETCH_DISTANCE < end)
			prefetch_bytes(path_frames(paths, &list[i + PREFETCH_DISTANCE]) + depth,
				       2 * CACHE_LINE);
		while (depth < most && keys[frames[depth]] == keys[model[depth]])
			depth++;
		sorter->forks[i] =
			(struct fork){ depth,
				       depth == list[i].length ? ENDED : keys[frames[depth]] };
	}
}

static struct error *fill_buckets(const struct sorter *sorter, struct splitter *splitter,
				  struct path_range range)
{
	size_t count = range.end - range.first, capacity = 4;

	while (capacity < 2 * count)
		capacity *= 2;
	splitter->slots.count = splitter->buckets.count = 0;
	TRY_ALLOC(vector_extend(&splitter->slots, capacity) &&
		  vector_reserve(&splitter->buckets, count));

	struct bucket *buckets = splitter->buckets.items;
	u32 *slots = splitter->slots.items;

	for (u32 i = range.first; i < range.end; i++) {
		struct fork fork = sorter->forks[i];
		size_t at = hash_u64((u64)fork.depth << 32 | fork.key) & (capacity - 1);

		while (slots[at] && (buckets[slots[at] - 1].fork.key != fork.key ||
				     buckets[slots[at] - 1].fork.depth != fork.depth))
			at = (at + 1) & (capacity - 1);
		if (!slots[at]) {
			buckets[splitter->buckets.count++] = (struct bucket){ fork, 0 };
			slots[at] = splitter->buckets.count;
		}
		buckets[slots[at] - 1].count++;
		sorter->forks[i].key = slots[at] - 1;
	}
	return NULL;
}

/* The longer a bucket follows the first path, the earlier it comes. */
static struct error *rank_buckets(const struct sorter *sorter, struct splitter *splitter)
{
	size_t count = splitter->buckets.count;

	TRY_ALLOC(vector_reserve(&splitter->ranking, count));
	splitter->ranking.count = count;
	for (size_t i = 0; i < count; i++) {
		struct fork fork = splitter->buckets.items[i].fork;
		bool leads = fork.key == ENDED && sorter->order == PATHS_ENDED_FIRST;
		u64 rank = (u64)(leads ? fork.depth : UINT32_MAX - fork.depth) << 32 | i;
		u64 *ranking = splitter->ranking.items;
		size_t at = i;

		for (; count <= FEW_BUCKETS && at && ranking[at - 1] > rank; at--)
			ranking[at] = ranking[at - 1];
		ranking[at] = rank;
	}
	TRY_ALLOC(count <= FEW_BUCKETS || vector_sort_by_key(&splitter->ranking));
	return NULL;
}

/* Moves the paths into their buckets. Those are split next from `step` frames beyond their fork. */
static struct error *split(const struct sorter *sorter, struct splitter *splitter,
			   struct path_range range, u32 step)
{
	struct paths *paths = sorter->paths;
	u32 at = range.first, count = range.end - range.first, last_depth = 0;

	TRY(fill_buckets(sorter, splitter, range));
	TRY(rank_buckets(sorter, splitter));
	vector_for_each(rank, &splitter->ranking) {
		struct bucket *bucket = &splitter->buckets.items[(u32)*rank];
		struct path_range part = { at, at + bucket->count, bucket->fork.depth + step };

		if (at > range.first)
			paths->shared[at] = MIN(last_depth, bucket->fork.depth);
		last_depth = bucket->fork.depth;
		for (u32 i = at + 1; bucket->fork.key == ENDED && i < part.end; i++)
			paths->shared[i] = last_depth;
		if (bucket->count > 1 && bucket->fork.key != ENDED)
			TRY_ALLOC(vector_push(&splitter->pending, part));
		bucket->count = at;
		at = part.end;
	}
	if (splitter->buckets.count == 1)
		return NULL;
	TRY_ALLOC(vector_reserve(&splitter->spare, count));
	memcpy(splitter->spare.items, &paths->list.items[range.first], count * sizeof(struct path));
	for (u32 i = 0; i < count; i++) {
		struct bucket *bucket =
			&splitter->buckets.items[sorter->forks[range.first + i].key];

		paths->list.items[bucket->count++] = splitter->spare.items[i];
	}
	return NULL;
}

static struct error *compare_slice(void *context, struct slice slice)
{
	const struct sorter *sorter = context;

	find_forks(sorter, sorter->large, sorter->large.first + slice.first,
		   sorter->large.first + slice.end);
	return NULL;
}

static struct error *split_large_ranges(struct sorter *sorter)
{
	const struct paths *paths = sorter->paths;
	struct splitter *splitter = sorter->splitters;
	size_t count = paths->list.count;
	size_t most = MAX(count / sorter->threads / RANGES_PER_THREAD, 2 * STACKS_PER_SLICE);

	for (size_t i = 0; i < count; i++)
		sorter->forks[i] = (struct fork){ 0, paths->list.items[i].context };
	TRY(split(sorter, splitter, (struct path_range){ 0, count, 0 }, 0));
	while (splitter->pending.count) {
		struct path_range range = splitter->pending.items[--splitter->pending.count];

		if (range.end - range.first <= most) {
			TRY_ALLOC(vector_push(&sorter->small, range));
			continue;
		}
		sorter->large = range;
		TRY(parallel_slices(range.end - range.first, STACKS_PER_SLICE, sorter->threads,
				    compare_slice, sorter));
		TRY(split(sorter, splitter, range, 1));
	}
	return NULL;
}

static struct error *sort_small_range(void *context, size_t index, size_t thread)
{
	const struct sorter *sorter = context;
	struct splitter *splitter = &sorter->splitters[thread];

	TRY_ALLOC(vector_push(&splitter->pending, sorter->small.items[index]));
	while (splitter->pending.count) {
		struct path_range range = splitter->pending.items[--splitter->pending.count];

		find_forks(sorter, range, range.first, range.end);
		TRY(split(sorter, splitter, range, 1));
	}
	return NULL;
}

static int compare_sizes(const void *left, const void *right)
{
	const struct path_range *a = left, *b = right;

	return COMPARE(b->end - b->first, a->end - a->first);
}

struct error *paths_sort(struct paths *paths, enum path_order order)
{
	size_t count = paths->list.count;
	CLEANUP(sorter_deinit)
	struct sorter sorter = { .paths = paths,
				 .order = order,
				 .threads =
					 MIN(MAX(paths->jobs, 1), 1 + count / STACKS_PER_SLICE) };
	size_t size = sorter.threads * sizeof(*sorter.splitters);

	TRY_ALLOC(paths->shared = memory_for_array(count + 1, sizeof(*paths->shared)));
	paths->shared[0] = paths->shared[count] = 0;
	if (count < 2)
		return NULL;
	TRY_ALLOC(sorter.forks = memory_for_array(count, sizeof(*sorter.forks)));
	TRY_ALLOC(sorter.splitters = aligned_alloc(CACHE_LINE, size));
	memset(sorter.splitters, 0, size);
	TRY(split_large_ranges(&sorter));
	vector_sort(&sorter.small, compare_sizes);
	return parallel_for(sorter.small.count, sorter.threads, sort_small_range, &sorter);
}
