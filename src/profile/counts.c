#include "profile/counts.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/parallel.h"

/* A counter is spilled when half of its slots are used, or its room for entries. */
#define COUNTER_SLOT_BITS 15
#define COUNTER_SLOTS ((size_t)1 << COUNTER_SLOT_BITS)
#define COUNTER_ROOM (2 * MIB / sizeof(u64))
#define SHARED_ROOM (128 * KIB)
#define FIRST_SHARD_CAPACITY 64

static size_t entry_size(u32 depth)
{
	return align_up(offsetof(struct stack_entry, locations) + depth * sizeof(u32), sizeof(u64));
}

/* The labels, the leaf, the depth and the locations lie side by side, and are padded with zeros. */
static const u8 *identity_of(const struct stack_entry *entry)
{
	return (const u8 *)entry + offsetof(struct stack_entry, labels);
}

/* `depth` is that of `b`. Where it is a constant, here and below, the loops fall away. */
static ALWAYS_INLINE bool same_stack(const struct stack_entry *a, const struct stack_entry *b,
				     u32 depth)
{
	size_t size = entry_size(depth) - offsetof(struct stack_entry, labels);
	u64 differs = 0;

	if (a->depth != depth)
		return false;
	for (size_t at = 0; at < size; at += sizeof(u64))
		differs |=
			load_u64(identity_of(a) + at, false) ^ load_u64(identity_of(b) + at, false);
	return !differs;
}

static inline void add_values(struct stack_entry *restrict entry,
			      const struct stack_entry *restrict more)
{
#pragma GCC unroll 4
	for (size_t value = 0; value < PROFILE_VALUE_COUNT; value++)
		entry->values[value] += more->values[value];
	if (unlikely(more->first_sequence < entry->first_sequence)) {
		entry->first_sequence = more->first_sequence;
		entry->first_part = more->first_part;
	}
}

/* The high bits of a hash choose the shard, and the low ones the slot in it. */
static struct stack_shard *shard_of(struct stack_counts *counts, u64 hash)
{
	return &counts->shards[hash >> (64 - COUNTS_SHARD_BITS)];
}

static void put_in_free_slot(struct stack_slot *slots, size_t capacity, struct stack_slot slot)
{
	size_t i = slot.hash & (capacity - 1);

	while (slots[i].entry)
		i = (i + 1) & (capacity - 1);
	slots[i] = slot;
}

static struct error *rehash(struct stack_shard *shard, size_t capacity)
{
	struct stack_slot *slots = memory_for_slots(capacity, sizeof(*slots));

	TRY_ALLOC(slots);
	for (size_t i = 0; i < shard->capacity; i++) {
		if (shard->slots[i].entry)
			put_in_free_slot(slots, capacity, shard->slots[i]);
	}
	free(shard->slots);
	shard->slots = slots;
	shard->capacity = capacity;
	return NULL;
}

static void add_to_shard(struct stack_counter *counter, struct stack_shard *shard,
			 struct stack_slot own)
{
	struct stack_entry *entry = own.entry;
	size_t mask = shard->capacity - 1, i = own.hash & mask;

	for (; shard->slots[i].entry; i = (i + 1) & mask) {
		if (shard->slots[i].hash == own.hash &&
		    same_stack(shard->slots[i].entry, entry, entry->depth)) {
			add_values(shard->slots[i].entry, entry);
			entry->shared = shard->slots[i].entry;
			return;
		}
	}
	entry->shared = memcpy(counter->room, entry, entry_size(entry->depth));
	counter->room += entry_size(entry->depth);
	counter->room_size -= entry_size(entry->depth);
	shard->slots[i] = (struct stack_slot){ own.hash, entry->shared };
	shard->count++;
}

static struct error *add_group(struct stack_counter *counter, struct stack_shard *shard,
			       const struct stack_slot *group, size_t count)
{
	if (shard->count + count > shard->capacity / 8 * 5)
		TRY(rehash(shard, MAX(shard->capacity * 2, FIRST_SHARD_CAPACITY)));

	size_t mask = shard->capacity - 1;

	for (size_t i = 0; i < count; i++)
		prefetch_line(&shard->slots[group[i].hash & mask]);
	for (size_t i = 0; i < count; i++) {
		size_t at = group[i].hash & mask;

		while (shard->slots[at].entry && shard->slots[at].hash != group[i].hash)
			at = (at + 1) & mask;
		if (shard->slots[at].entry)
			prefetch_bytes(shard->slots[at].entry,
				       entry_size(group[i].entry->depth) + CACHE_LINE - 1);
	}
	for (size_t i = 0; i < count; i++)
		add_to_shard(counter, shard, group[i]);
	return NULL;
}

static struct error *spill_group(struct stack_counter *counter, const struct stack_slot *group,
				 size_t count)
{
	struct stack_shard *shard = shard_of(counter->counts, group->hash);
	size_t size = 0;

	for (size_t i = 0; i < count; i++)
		size += entry_size(group[i].entry->depth);
	if (size > counter->room_size) {
		size = MAX(size, SHARED_ROOM);
		counter->room_size = 0;
		TRY_ALLOC(counter->room = arena_alloc(&counter->arena, size));
		counter->room_size = size;
	}
	pthread_mutex_lock(&shard->lock);

	struct error *error = add_group(counter, shard, group, count);

	pthread_mutex_unlock(&shard->lock);
	return error;
}

/* A counter's slots are in the order of the high bits too, so neighbours go to the same shard. */
static NEVER_INLINE struct error *spill(struct stack_counter *counter)
{
	struct stack_slot group[COUNTS_QUEUE_SIZE];
	size_t count = 0;

	for (size_t i = counter->first_slot; counter->count; i = (i + 1) % COUNTER_SLOTS) {
		struct stack_slot *slot = &counter->slots[i];

		if (!slot->entry)
			continue;
		if (count == COUNTS_QUEUE_SIZE ||
		    (count && shard_of(counter->counts, slot->hash) !=
				      shard_of(counter->counts, group->hash))) {
			TRY(spill_group(counter, group, count));
			count = 0;
		}
		prefetch_bytes(slot->entry, 3 * CACHE_LINE);
		group[count++] = *slot;
		slot->entry = NULL;
		counter->count--;
	}
	if (count)
		TRY(spill_group(counter, group, count));
	for (; counter->spilled_samples < counter->samples.count; counter->spilled_samples++) {
		struct timed_sample *sample = &counter->samples.items[counter->spilled_samples];

		sample->entry = sample->entry->shared;
	}
	counter->entries.count = 0;
	return NULL;
}

static size_t home_slot(u64 hash)
{
	return hash >> (64 - COUNTER_SLOT_BITS);
}

/* There must be room for it. */
static ALWAYS_INLINE struct stack_entry *add_to_counter(struct stack_counter *counter, u64 hash,
							const struct stack_entry *entry, u32 depth)
{
	struct stack_slot *slots = counter->slots;
	size_t i = home_slot(hash), size = entry_size(depth);

	for (; slots[i].entry; i = (i + 1) % COUNTER_SLOTS) {
		if (likely(slots[i].hash == hash && same_stack(slots[i].entry, entry, depth))) {
			add_values(slots[i].entry, entry);
			return slots[i].entry;
		}
	}
	slots[i].hash = hash;
	slots[i].entry = memcpy(&counter->entries.items[counter->entries.count], entry, size);
	counter->entries.count += size / sizeof(u64);
	counter->count++;
	return slots[i].entry;
}

/* There must be room for them all. */
static ALWAYS_INLINE void add_queued(struct stack_counter *counter, size_t count, bool only_leaves)
{
	const struct queued_sample *queue = counter->queue;
	const u64 *entries = counter->queue_entries.items;
	const u64 *room = &counter->entries.items[counter->entries.count];
	bool keeps_samples = counter->counts->keeps_samples;

	for (size_t i = 0; i < count; i++) {
		const struct stack_entry *entry = (const void *)&entries[queue[i].at];
		const void *known = counter->slots[home_slot(queue[i].hash)].entry;

		prefetch_bytes(known ?: &room[queue[i].at],
			       entry_size(only_leaves ? 1 : entry->depth) + CACHE_LINE - 1);
	}
	for (size_t i = 0; i < count; i++) {
		const struct stack_entry *entry = (const void *)&entries[queue[i].at];
		struct stack_entry *sum = add_to_counter(counter, queue[i].hash, entry,
							 only_leaves ? 1 : entry->depth);

		if (keeps_samples)
			counter->samples.items[counter->samples.count++] =
				(struct timed_sample){ entry->first_sequence, queue[i].time,
						       entry->values[PROFILE_PERIOD], sum };
	}
}

static NEVER_INLINE struct error *empty_queue(struct stack_counter *counter)
{
	size_t count = counter->queued, words = counter->queue_entries.count;

	if (!count)
		return NULL;
	counter->queued = counter->queue_entries.count = 0;
	if (counter->count + count > COUNTER_SLOTS / 2 ||
	    counter->entries.count + words > counter->entries.capacity) {
		TRY(spill(counter));
		TRY_ALLOC(vector_reserve(&counter->entries, MAX(words, COUNTER_ROOM)));
	}
	TRY_ALLOC(!counter->counts->keeps_samples ||
		  vector_reserve(&counter->samples, counter->samples.count + count));
	if (words * sizeof(u64) == count * entry_size(1))
		add_queued(counter, count, true);
	else
		add_queued(counter, count, false);
	return NULL;
}

static inline u64 pair(u32 first, u32 second)
{
	return first | (u64)second << 32;
}

/* Fills in the identity, and gives its hash. */
static ALWAYS_INLINE u64 copy_identity(const struct counted_sample *sample, size_t depth,
				       struct stack_entry *entry)
{
	const u32 *own = sample->locations;
	u64 hash = hash_step(hash_step(0, pair(sample->labels, own[0])), sample->leaf);
	size_t i = 1;

	entry->labels = sample->labels;
	entry->leaf = sample->leaf;
	entry->depth = depth;
	entry->locations[0] = own[0];
	for (; i + 1 < depth; i += 2) {
		memcpy(&entry->locations[i], &own[i], 2 * sizeof(*own));
		hash = hash_step(hash, pair(own[i], own[i + 1]));
	}
	if (i == depth)
		return hash;
	entry->locations[i] = own[i];
	entry->locations[i + 1] = 0;
	return hash_step(hash, pair(own[i], UINT32_MAX));
}

/* There must be room for it. */
static ALWAYS_INLINE struct error *enqueue(struct stack_counter *counter,
					   const struct counted_sample *sample, u32 depth)
{
	size_t at = counter->queue_entries.count;
	struct stack_entry *entry = (void *)&counter->queue_entries.items[at];
	u64 hash = copy_identity(sample, depth, entry);

	prefetch_line(&counter->slots[home_slot(hash)]);
	counter->queue_entries.count += entry_size(depth) / sizeof(u64);
	counter->queue[counter->queued++] = (struct queued_sample){ hash, sample->time, at };
	/* One by one, as they were just written: a wider read would stall the CPU. */
#pragma GCC unroll 4
	for (size_t value = 0; value < PROFILE_VALUE_COUNT; value++)
		entry->values[value] = ((const volatile u64 *)sample->values)[value];
	entry->first_sequence = sample->sequence;
	entry->first_part = sample->part;
	return counter->queued == COUNTS_QUEUE_SIZE ? empty_queue(counter) : NULL;
}

static size_t queue_size_with(const struct stack_counter *counter, u32 depth)
{
	return counter->queue_entries.count + entry_size(depth) / sizeof(u64);
}

static NEVER_INLINE struct error *add_any_sample(struct stack_counter *counter,
						 const struct counted_sample *sample)
{
	bool is_live = counter->counts->live;

	if (is_live)
		pthread_mutex_lock(&counter->lock);

	struct error *error =
		vector_reserve(&counter->queue_entries, queue_size_with(counter, sample->depth)) ?
			enqueue(counter, sample, sample->depth) :
			error_no_memory();

	if (is_live)
		pthread_mutex_unlock(&counter->lock);
	return error;
}

struct error *counter_add(struct stack_counter *counter, const struct counted_sample *sample)
{
	if (sample->depth == 1 && !counter->counts->live &&
	    queue_size_with(counter, 1) <= counter->queue_entries.capacity)
		return enqueue(counter, sample, 1);
	return add_any_sample(counter, sample);
}

static void counter_destroy(struct stack_counter *counter)
{
	free(counter->slots);
	vector_deinit(&counter->queue_entries);
	vector_deinit(&counter->entries);
	arena_deinit(&counter->arena);
	vector_deinit(&counter->samples);
	free(counter);
}

struct error *counts_add_counter(struct stack_counts *counts, struct stack_counter **result)
{
	struct stack_counter *counter =
		aligned_alloc(CACHE_LINE, align_up(sizeof(*counter), CACHE_LINE));

	TRY_ALLOC(counter);
	pthread_mutex_lock(&counts->lock);
	*counter = (struct stack_counter){
		.counts = counts,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.slots = memory_for_slots(COUNTER_SLOTS, sizeof(*counter->slots)),
		.first_slot = hash_u64(counts->counters.count) % COUNTER_SLOTS,
	};

	bool added = counter->slots && vector_push(&counts->counters, counter);

	pthread_mutex_unlock(&counts->lock);
	if (!added) {
		counter_destroy(counter);
		return error_no_memory();
	}
	*result = counter;
	return NULL;
}

static struct error *spill_counter(void *context, size_t index, UNUSED size_t thread)
{
	struct stack_counts *counts = context;

	TRY(empty_queue(counts->counters.items[index]));
	return spill(counts->counters.items[index]);
}

struct error *counts_pause(struct stack_counts *counts, unsigned int jobs)
{
	size_t waiting = 0;

	pthread_mutex_lock(&counts->lock);
	vector_for_each(counter, &counts->counters) {
		if (counts->live)
			pthread_mutex_lock(&(*counter)->lock);
		waiting += (*counter)->count;
	}
	return parallel_for(counts->counters.count, MIN(jobs, 1 + waiting / (COUNTER_SLOTS / 8)),
			    spill_counter, counts);
}

void counts_resume(struct stack_counts *counts)
{
	vector_for_each(counter, &counts->counters) {
		if (counts->live)
			pthread_mutex_unlock(&(*counter)->lock);
	}
	pthread_mutex_unlock(&counts->lock);
}

/* What is left moves to `arena`. Without memory, a stack is forgotten early. */
static struct error *decay_shard(struct stack_shard *shard, double factor, struct arena *arena)
{
	struct error *error = NULL;

	for (size_t i = 0; i < shard->capacity; i++) {
		struct stack_entry *entry = TAKE(shard->slots[i].entry);
		u64 left = 0;

		if (!entry)
			continue;
		for (size_t value = 0; value < PROFILE_VALUE_COUNT; value++) {
			entry->values[value] = (u64)((double)entry->values[value] * factor);
			left |= entry->values[value];
		}
		if (left &&
		    !(shard->slots[i].entry = arena_copy(arena, entry, entry_size(entry->depth))))
			error = error_no_memory();
		shard->count -= !shard->slots[i].entry;
	}
	return shard->capacity ? error ?: rehash(shard, shard->capacity) : NULL;
}

struct error *counts_decay(struct stack_counts *counts, double factor)
{
	struct arena survivors = {};
	struct error *error = NULL;

	for (size_t i = 0; i < COUNTS_SHARDS; i++)
		error = error_first(error, decay_shard(&counts->shards[i], factor, &survivors));
	vector_for_each(counter, &counts->counters) {
		arena_deinit(&(*counter)->arena);
		(*counter)->room_size = 0;
		(*counter)->samples.count = (*counter)->spilled_samples = 0;
	}
	arena_deinit(&counts->arena);
	counts->arena = survivors;
	return error;
}

void counts_init(struct stack_counts *counts, bool keeps_samples, bool live)
{
	*counts = (struct stack_counts){ .keeps_samples = keeps_samples,
					 .live = live,
					 .lock = PTHREAD_MUTEX_INITIALIZER };
	/* A shard is held for less time than it takes to fall asleep and wake up. */
	for (size_t i = 0; i < COUNTS_SHARDS; i++)
		counts->shards[i].lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
}

void counts_deinit(struct stack_counts *counts)
{
	vector_for_each(counter, &counts->counters)
		counter_destroy(*counter);
	vector_deinit(&counts->counters);
	arena_deinit(&counts->arena);
	for (size_t i = 0; i < COUNTS_SHARDS; i++)
		free(counts->shards[i].slots);
}
