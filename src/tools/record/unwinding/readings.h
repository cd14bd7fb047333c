/* Readings of a running thread's stack, and the memory that they take. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/common.h"

struct stack_range {
	u64 start, end;
};

/* A part of a thread's stack, as it was at some time between `began` and `ended`. */
struct stack_reading {
	u64 start;
	struct bytes bytes;
	u64 began, ended;
	struct stack_range hole; /* left out of `bytes`; may be empty */
	u64 ticks;	/* the thread had had at least so many by then; see stack_reader.h */
	bool is_sample; /* it is the kernel's copy */
};

static inline struct stack_range stack_reading_range(const struct stack_reading *reading)
{
	return (struct stack_range){ reading->start,
				     reading->start + reading->bytes.size +
					     (reading->hole.end - reading->hole.start) };
}

/* NULL unless it holds all these bytes. */
const u8 *stack_reading_at(const struct stack_reading *reading, u64 address, size_t size);

/* The clock of the readings' times. */
u64 stack_reading_clock(void);

/*
 * Counts the references to readings, and keeps their memory for the next ones, as fresh pages cost
 * more than the reading does. All zeros is empty. Any thread may call.
 */
struct reading_pool {
	pthread_mutex_t lock;
	struct pooled_reading *spares;
	size_t spare_size;
	atomic_size_t size; /* of those in use */
};

void reading_pool_deinit(struct reading_pool *pool);

/* An unfilled reading of a range, with one reference. NULL when memory runs out. */
struct stack_reading *reading_pool_get(struct reading_pool *pool, struct stack_range range,
				       struct stack_range hole);

/* The same for a sample's copy, which is filled with these bytes. Its times are not set. */
struct stack_reading *reading_pool_copy(struct reading_pool *pool, u64 start, struct bytes bytes);

/* These two take NULL. */
const struct stack_reading *reading_pool_share(const struct stack_reading *reading);
void reading_pool_release(struct reading_pool *pool, const struct stack_reading *reading);

/* Fills a reading of the pool's, which it does not touch. False if we may not read that thread. */
bool stack_reading_fill(struct stack_reading *reading, s32 tid);
