/*
 * Adds up equal stacks, on many threads at once.
 *
 * All threads share one hash table, which is cut into shards with a lock each, so there is nothing
 * to merge at the end and memory does not grow with the number of threads. In front of it, each
 * thread has a counter: a table small enough for the CPU's cache, which absorbs the frequent stacks
 * and is spilled into the shards when it is full.
 */
#pragma once

#include <pthread.h>

#include "profile/profile.h"

#define COUNTS_SHARD_BITS 6
#define COUNTS_SHARDS (1U << COUNTS_SHARD_BITS)
/* Looking a stack up takes two reads that may miss the cache. This many start them together. */
#define COUNTS_QUEUE_SIZE 32

/* Labels and locations are numbers that the builder has given out. */
struct counted_sample {
	u64 sequence; /* orders the samples */
	u32 part;     /* orders the stacks that one sample gives */
	/* Apart, since a wide read of what was written piecemeal stalls the CPU. */
	u32 labels;
	const u32 *locations;
	u32 depth; /* at least 1 */
	u64 time;
	u32 leaf;
	u64 values[PROFILE_VALUE_COUNT];
};

struct stack_entry {
	u64 values[PROFILE_VALUE_COUNT];
	u64 first_sequence;
	union {
		struct {
			u32 first_part;
			u32 number; /* in a shard: its row in the latest snapshot */
		};
		struct stack_entry *shared; /* in a counter, once it is spilled */
	};
	u32 labels, leaf, depth;
	u32 locations[];
};

struct stack_slot {
	u64 hash;
	struct stack_entry *entry; /* NULL in a free slot */
};

struct stack_shard {
	_Alignas(CACHE_LINE) pthread_mutex_t lock;
	struct stack_slot *slots;
	size_t count, capacity;
};

struct timed_sample {
	u64 sequence, time, period;
	struct stack_entry *entry;
};

/* A sample that waits in a counter's queue. */
struct queued_sample {
	u64 hash, time;
	size_t at; /* its entry's, in `queue_entries` */
};

/* One thread's own. */
struct stack_counter {
	struct stack_counts *counts;
	pthread_mutex_t lock; /* against snapshots, if the counts are live */

	struct queued_sample queue[COUNTS_QUEUE_SIZE];
	size_t queued;
	VECTOR(u64) queue_entries;

	struct stack_slot *slots;
	size_t count;
	VECTOR(u64) entries;
	size_t first_slot; /* of a spill, so that threads do not queue for the same shards */

	/*
	 * For the entries that it adds to the shards. The room is paged in before a lock is taken.
	 */
	struct arena arena;
	u8 *room;
	size_t room_size;

	VECTOR(struct timed_sample) samples;
	size_t spilled_samples;
};

struct stack_counts {
	bool keeps_samples;
	bool live; /* counts_pause() may be called while samples are added */

	pthread_mutex_t lock;
	VECTOR(struct stack_counter *) counters;
	struct arena arena; /* for the entries that have outlived a decay */
	struct stack_shard shards[COUNTS_SHARDS];
};

void counts_init(struct stack_counts *counts, bool keeps_samples, bool live);
void counts_deinit(struct stack_counts *counts);

/* The counter lives as long as the counts. */
MUST_CHECK struct error *counts_add_counter(struct stack_counts *counts,
					    struct stack_counter **counter);
MUST_CHECK struct error *counter_add(struct stack_counter *counter,
				     const struct counted_sample *sample);

/* Holds up all counters, and spills them. Call counts_resume() afterwards, even if this fails. */
MUST_CHECK struct error *counts_pause(struct stack_counts *counts, unsigned int jobs);
void counts_resume(struct stack_counts *counts);

/* While paused: scales all values, and forgets the samples and the stacks that have none left. */
MUST_CHECK struct error *counts_decay(struct stack_counts *counts, double factor);
