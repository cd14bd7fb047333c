/* Sorts the counted stacks by their first samples, and copies them into columns, in parallel. */
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "profile/describe.h"
#include "profile/tables.h"

#define PREFETCH_DISTANCE 16

typedef VECTOR(u32) numbers;

struct ranked_stack {
	u64 rank;
	struct stack_entry *entry;
	u32 depth, part;
};

/* Puts the builder's labels, or its locations, in the order in which the stacks mention them. */
struct mentions {
	size_t count;	   /* in the builder */
	bool *seen;	   /* for each thread, by the builder's number */
	numbers *by_slice; /* what each slice's thread had not seen before */
	size_t slice_count;

	numbers order; /* the builder's numbers by the profile's */
	u32 *rows;     /* and the reverse */
};

struct snapshot {
	struct profile_builder *builder;
	struct profile *profile;
	unsigned int jobs;

	size_t shard_starts[COUNTS_SHARDS];
	struct ranked_stack *ranked;
	size_t count;
	struct mentions labels, locations;
};

static struct error *mentions_init(struct mentions *mentions, size_t count, size_t slice_count,
				   unsigned int jobs)
{
	mentions->count = count;
	TRY_ALLOC(mentions->seen = calloc(MIN(jobs, slice_count) + 1, count + 1));
	TRY_ALLOC(mentions->by_slice = calloc(slice_count + 1, sizeof(*mentions->by_slice)));
	mentions->slice_count = slice_count;
	TRY_ALLOC(mentions->rows = malloc((count + 1) * sizeof(*mentions->rows)));
	return NULL;
}

static void mentions_deinit(struct mentions *mentions)
{
	for (size_t i = 0; i < mentions->slice_count; i++)
		vector_deinit(&mentions->by_slice[i]);
	free(mentions->by_slice);
	free(mentions->seen);
	vector_deinit(&mentions->order);
	free(mentions->rows);
}

/* A thread takes its slices in order, so what it has seen was mentioned earlier. */
static inline bool mention(struct mentions *mentions, struct slice slice, u32 number)
{
	bool *seen = &mentions->seen[slice.thread * mentions->count + number];

	if (likely(*seen))
		return true;
	*seen = true;
	return vector_push(&mentions->by_slice[slice.index], number);
}

static struct error *order_mentions(struct mentions *mentions)
{
	memset(mentions->rows, 0xff, mentions->count * sizeof(*mentions->rows));
	for (size_t i = 0; i < mentions->slice_count; i++) {
		vector_for_each(number, &mentions->by_slice[i]) {
			if (mentions->rows[*number] != PROFILE_NONE)
				continue;
			mentions->rows[*number] = mentions->order.count;
			TRY_ALLOC(vector_push(&mentions->order, *number));
		}
	}
	return NULL;
}

static void snapshot_deinit(struct snapshot *snapshot)
{
	free(snapshot->ranked);
	mentions_deinit(&snapshot->labels);
	mentions_deinit(&snapshot->locations);
}

static struct error *list_shard(void *context, size_t index, UNUSED size_t thread)
{
	struct snapshot *snapshot = context;
	const struct stack_shard *shard = &snapshot->builder->counts.shards[index];
	struct ranked_stack *next = &snapshot->ranked[snapshot->shard_starts[index]];

	for (size_t i = 0; i < shard->capacity; i++) {
		struct stack_entry *entry = shard->slots[i].entry;
		const struct stack_entry *ahead =
			shard->slots[(i + 2 * PREFETCH_DISTANCE) & (shard->capacity - 1)].entry;

		if (ahead)
			prefetch_bytes(&ahead->first_sequence, CACHE_LINE + 1);
		if (entry)
			*next++ = (struct ranked_stack){ entry->first_sequence, entry, entry->depth,
							 entry->first_part };
	}
	return NULL;
}

/* The stacks that one sample gave are few, and are neighbours by now. */
static void order_parts(struct ranked_stack *ranked, size_t index)
{
	struct ranked_stack moved = ranked[index];

	for (; index && ranked[index - 1].rank == moved.rank && ranked[index - 1].part > moved.part;
	     index--)
		ranked[index] = ranked[index - 1];
	ranked[index] = moved;
}

static struct error *rank_stacks(struct snapshot *snapshot)
{
	for (size_t i = 0; i < COUNTS_SHARDS; i++) {
		snapshot->shard_starts[i] = snapshot->count;
		snapshot->count += snapshot->builder->counts.shards[i].count;
	}
	snapshot->jobs = MIN(snapshot->jobs, 1 + snapshot->count / STACKS_PER_SLICE);
	TRY_ALLOC(snapshot->ranked =
			  memory_for_array(snapshot->count + 1, sizeof(*snapshot->ranked)));
	TRY(parallel_for(COUNTS_SHARDS, snapshot->jobs, list_shard, snapshot));
	return sort_by_key_in_parallel(snapshot->ranked, snapshot->count, sizeof(*snapshot->ranked),
				       snapshot->jobs);
}

/* Sets the start of each slice's first stack. */
static struct error *make_room(struct snapshot *snapshot)
{
	struct profile_stacks *stacks = &snapshot->profile->stacks;
	struct ranked_stack *ranked = snapshot->ranked;
	u64 location_count = 0;

	for (size_t i = 1; i < snapshot->count; i++) {
		if (unlikely(ranked[i].rank == ranked[i - 1].rank))
			order_parts(ranked, i);
	}
	TRY(profile_stacks_resize(stacks, snapshot->count, 0));
	for (size_t i = 0; i < snapshot->count; i++) {
		if (i % STACKS_PER_SLICE == 0)
			stacks->starts[i] = location_count;
		location_count += ranked[i].depth;
	}
	return profile_stacks_resize(stacks, snapshot->count, location_count);
}

static struct error *copy_stacks(void *context, struct slice slice)
{
	struct snapshot *snapshot = context;
	struct profile_stacks *stacks = &snapshot->profile->stacks;
	u64 start = stacks->starts[slice.first];

	for (size_t i = slice.first; i < slice.end; i++) {
		struct stack_entry *entry = snapshot->ranked[i].entry;

		if (i + PREFETCH_DISTANCE < slice.end)
			prefetch_bytes(snapshot->ranked[i + PREFETCH_DISTANCE].entry,
				       3 * CACHE_LINE);
		if (snapshot->builder->counts.keeps_samples)
			entry->number = i;
		stacks->labels[i] = entry->labels;
		stacks->leaf[i] = entry->leaf;
		stacks->starts[i] = start;
		for (size_t value = 0; value < PROFILE_VALUE_COUNT; value++)
			stacks->values[value][i] = entry->values[value];
		TRY_ALLOC(mention(&snapshot->labels, slice, entry->labels) &&
			  mention(&snapshot->locations, slice, entry->leaf));
		for (u32 depth = 0; depth < entry->depth; depth++) {
			stacks->locations[start++] = entry->locations[depth];
			TRY_ALLOC(mention(&snapshot->locations, slice, entry->locations[depth]));
		}
	}
	return NULL;
}

static struct error *take_stacks(struct snapshot *snapshot)
{
	const struct profile_builder *builder = snapshot->builder;
	struct mentions *labels = &snapshot->labels, *locations = &snapshot->locations;

	TRY(rank_stacks(snapshot));
	TRY(make_room(snapshot));

	size_t slices = slice_count(snapshot->count, STACKS_PER_SLICE);

	TRY(mentions_init(labels, builder->labels.keys.count, slices, snapshot->jobs));
	TRY(mentions_init(locations, builder->locations.count, slices, snapshot->jobs));
	TRY(parallel_slices(snapshot->count, STACKS_PER_SLICE, snapshot->jobs, copy_stacks,
			    snapshot));
	TRY(order_mentions(labels));
	TRY(order_mentions(locations));
	TRY(profile_stacks_renumber(&snapshot->profile->stacks, labels->rows, locations->rows,
				    snapshot->jobs));
	return describe_rows(builder, labels->order.items, labels->order.count,
			     locations->order.items, locations->order.count, snapshot->profile);
}

struct sample_copy {
	const struct timed_sample *sorted;
	struct profile_samples *samples;
};

static struct error *copy_samples(void *context, struct slice slice)
{
	const struct sample_copy *copy = context;

	for (size_t i = slice.first; i < slice.end; i++) {
		if (i + PREFETCH_DISTANCE < slice.end)
			prefetch_line(&copy->sorted[i + PREFETCH_DISTANCE].entry->number);
		copy->samples->time[i] = copy->sorted[i].time;
		copy->samples->period[i] = copy->sorted[i].period;
		copy->samples->stack[i] = copy->sorted[i].entry->number;
	}
	return NULL;
}

struct sample_move {
	const struct timed_sample *from;
	struct timed_sample *to;
};

static struct error *move_samples(void *context, struct slice slice)
{
	const struct sample_move *move = context;

	memcpy(&move->to[slice.first], &move->from[slice.first],
	       (slice.end - slice.first) * sizeof(*move->to));
	return NULL;
}

/* Gathers them all in the first counter, so that they need no further copy. */
static struct error *take_samples(struct stack_counts *counts, unsigned int jobs,
				  struct profile_samples *samples)
{
	if (!counts->keeps_samples || !counts->counters.count)
		return NULL;

	struct stack_counter *first = counts->counters.items[0];

	for (size_t i = 1; i < counts->counters.count; i++) {
		struct stack_counter *other = counts->counters.items[i];

		if (!other->samples.count)
			continue;
		TRY_ALLOC(vector_reserve(&first->samples,
					 first->samples.count + other->samples.count));
		TRY(parallel_slices(
			other->samples.count, STACKS_PER_SLICE, jobs, move_samples,
			&(struct sample_move){ other->samples.items,
					       first->samples.items + first->samples.count }));
		first->samples.count += other->samples.count;
		first->spilled_samples = first->samples.count;
		vector_deinit(&other->samples);
		other->spilled_samples = 0;
	}
	TRY(sort_by_key_in_parallel(first->samples.items, first->samples.count,
				    sizeof(*first->samples.items), jobs));
	TRY(profile_samples_resize(samples, first->samples.count));
	return parallel_slices(samples->count, STACKS_PER_SLICE, jobs, copy_samples,
			       &(struct sample_copy){ first->samples.items, samples });
}

struct error *builder_snapshot(struct profile_builder *builder, unsigned int jobs,
			       struct profile *profile)
{
	CLEANUP(snapshot_deinit)
	struct snapshot snapshot = { .builder = builder, .profile = profile, .jobs = jobs };
	struct error *error = counts_pause(&builder->counts, jobs);

	pthread_mutex_lock(&builder->lock);
	if (!error)
		error = take_stacks(&snapshot) ?:
				take_samples(&builder->counts, jobs, &profile->samples);
	pthread_mutex_unlock(&builder->lock);
	counts_resume(&builder->counts);
	return error;
}
