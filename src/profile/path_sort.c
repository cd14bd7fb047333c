/*
 * Sorts paths by splitting ranges. Each path of a range is compared with the first one, and goes
 * into a bucket for the depth and the frame at which it leaves that. The buckets are split in turn.
 * So a path is read a few times in long pieces, and not once for each of its frames.
 *
 * Large ranges are split one by one, with each thread taking a part. The many small ones that
 * remain are shared out among the threads.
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
	u32 count;
	u32 next; /* where its next path goes; in a part, first the number of the joined bucket */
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
	struct fork *forks;	    /* by path; and then the number of its bucket, as the key */
	struct splitter *splitters; /* by thread, and one more that joins their parts */
	size_t threads;
	struct path_range large; /* the one in hand */
	bool by_context;	 /* the very first split */
	path_ranges small;
};

static void sorter_deinit(struct sorter *sorter)
{
	for (size_t i = 0; sorter->splitters && i <= sorter->threads; i++) {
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

static struct error *clear_buckets(struct splitter *splitter, size_t most)
{
	size_t capacity = 4;

	while (capacity < 2 * most)
		capacity *= 2;
	splitter->slots.count = splitter->buckets.count = 0;
	TRY_ALLOC(vector_extend(&splitter->slots, capacity) &&
		  vector_reserve(&splitter->buckets, most));
	return NULL;
}

/* Returns the bucket's number. */
static inline u32 add_to_bucket(struct splitter *splitter, struct fork fork, u32 count)
{
	struct bucket *buckets = splitter->buckets.items;
	u32 *slots = splitter->slots.items;
	size_t mask = splitter->slots.count - 1;
	size_t at = hash_u64((u64)fork.depth << 32 | fork.key) & mask;

	while (slots[at] && (buckets[slots[at] - 1].fork.key != fork.key ||
			     buckets[slots[at] - 1].fork.depth != fork.depth))
		at = (at + 1) & mask;
	if (!slots[at]) {
		buckets[splitter->buckets.count++] = (struct bucket){ .fork = fork };
		slots[at] = splitter->buckets.count;
	}
	buckets[slots[at] - 1].count += count;
	return slots[at] - 1;
}

/* Counts the paths into buckets, and sets them aside. */
static struct error *fill_buckets(const struct sorter *sorter, struct splitter *splitter,
				  size_t first, size_t end)
{
	TRY(clear_buckets(splitter, end - first));
	TRY_ALLOC(vector_reserve(&splitter->spare, end - first));
	for (size_t i = first; i < end; i++) {
		sorter->forks[i].key = add_to_bucket(splitter, sorter->forks[i], 1);
		splitter->spare.items[i - first] = sorter->paths->list.items[i];
	}
	return NULL;
}

static void move_paths(const struct sorter *sorter, const struct splitter *splitter, size_t first,
		       size_t end)
{
	for (size_t i = first; i < end; i++) {
		struct bucket *bucket = &splitter->buckets.items[sorter->forks[i].key];

		sorter->paths->list.items[bucket->next++] = splitter->spare.items[i - first];
	}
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

/* Gives each bucket its part of the range, and notes those that must be split in turn. */
static struct error *lay_out_buckets(const struct sorter *sorter, struct splitter *splitter,
				     struct path_range range)
{
	u32 *shared = sorter->paths->shared;
	u32 at = range.first, last_depth = 0;

	TRY(rank_buckets(sorter, splitter));
	vector_for_each(rank, &splitter->ranking) {
		struct bucket *bucket = &splitter->buckets.items[(u32)*rank];
		struct path_range part = { at, at + bucket->count,
					   sorter->by_context ? 0 : bucket->fork.depth + 1 };

		if (at > range.first)
			shared[at] = MIN(last_depth, bucket->fork.depth);
		last_depth = bucket->fork.depth;
		for (u32 i = at + 1; bucket->fork.key == ENDED && i < part.end; i++)
			shared[i] = last_depth;
		if (bucket->count > 1 && bucket->fork.key != ENDED)
			TRY_ALLOC(vector_push(&splitter->pending, part));
		bucket->next = at;
		at = part.end;
	}
	return NULL;
}

static struct error *fill_part(void *context, struct slice part)
{
	const struct sorter *sorter = context;
	size_t first = sorter->large.first + part.first, end = sorter->large.first + part.end;

	if (sorter->by_context) {
		for (size_t i = first; i < end; i++)
			sorter->forks[i] = (struct fork){ 0, sorter->paths->list.items[i].context };
	} else {
		find_forks(sorter, sorter->large, first, end);
	}
	return fill_buckets(sorter, &sorter->splitters[part.index], first, end);
}

static struct error *move_part(void *context, struct slice part)
{
	const struct sorter *sorter = context;

	move_paths(sorter, &sorter->splitters[part.index], sorter->large.first + part.first,
		   sorter->large.first + part.end);
	return NULL;
}

static struct error *join_parts(struct sorter *sorter, size_t count)
{
	struct splitter *parts = sorter->splitters, *joined = &sorter->splitters[sorter->threads];
	size_t most = 0;

	for (size_t i = 0; i < count; i++)
		most += parts[i].buckets.count;
	TRY(clear_buckets(joined, most));
	for (size_t i = 0; i < count; i++) {
		vector_for_each(bucket, &parts[i].buckets)
			bucket->next = add_to_bucket(joined, bucket->fork, bucket->count);
	}
	TRY(lay_out_buckets(sorter, joined, sorter->large));
	for (size_t i = 0; i < count; i++) {
		vector_for_each(bucket, &parts[i].buckets) {
			struct bucket *whole = &joined->buckets.items[bucket->next];

			bucket->next = whole->next;
			whole->next += bucket->count;
		}
	}
	return NULL;
}

static struct error *split_large_range(struct sorter *sorter, struct path_range range)
{
	size_t count = range.end - range.first;
	size_t part_size = MAX(count / sorter->threads + 1, STACKS_PER_SLICE);

	sorter->large = range;
	TRY(parallel_slices(count, part_size, sorter->threads, fill_part, sorter));
	TRY(join_parts(sorter, slice_count(count, part_size)));
	return parallel_slices(count, part_size, sorter->threads, move_part, sorter);
}

static struct error *split_large_ranges(struct sorter *sorter)
{
	path_ranges *pending = &sorter->splitters[sorter->threads].pending;
	size_t count = sorter->paths->list.count;
	size_t most = MAX(count / sorter->threads / RANGES_PER_THREAD, 2 * STACKS_PER_SLICE);

	sorter->by_context = true;
	TRY(split_large_range(sorter, (struct path_range){ 0, count, 0 }));
	sorter->by_context = false;
	while (pending->count) {
		struct path_range range = pending->items[--pending->count];

		if (range.end - range.first > most)
			TRY(split_large_range(sorter, range));
		else
			TRY_ALLOC(vector_push(&sorter->small, range));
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
		TRY(fill_buckets(sorter, splitter, range.first, range.end));
		TRY(lay_out_buckets(sorter, splitter, range));
		move_paths(sorter, splitter, range.first, range.end);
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
	size_t size = (sorter.threads + 1) * sizeof(*sorter.splitters);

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
