#include "tools/record/unwinding/readings.h"

#include <errno.h>

#include "base/cursor.h"
#include "events/host/host.h"
#include "tools/record/unwinding/live_memory.h"

#define CAPACITY_STEP KIB
#define SPARES_TRIED 16
#define SPARE_SIZE_MAX (32 * MIB)

struct pooled_reading {
	struct stack_reading reading;
	atomic_size_t references;
	size_t capacity;
	struct pooled_reading *next_spare;
	u8 bytes[];
};

static struct pooled_reading *pooled(const struct stack_reading *reading)
{
	return container_of(reading, struct pooled_reading, reading);
}

const u8 *stack_reading_at(const struct stack_reading *reading, u64 address, size_t size)
{
	const struct stack_range *hole = &reading->hole;

	if (address >= hole->end)
		address -= hole->end - hole->start;
	else if (address + size > hole->start)
		return NULL;

	struct cursor cursor = cursor_from(reading->bytes, address - reading->start, false);

	return cursor_take(&cursor, size);
}

u64 stack_reading_clock(void)
{
	return host_clock(CLOCK_MONOTONIC_RAW);
}

static struct pooled_reading *pop_spare(struct reading_pool *pool, struct pooled_reading **link)
{
	struct pooled_reading *spare = *link;

	*link = spare->next_spare;
	pool->spare_size -= spare->capacity;
	return spare;
}

void reading_pool_deinit(struct reading_pool *pool)
{
	while (pool->spares)
		free(pop_spare(pool, &pool->spares));
}

/* NULL if none fits. Spares of a size that is no longer wanted then make way. */
static struct pooled_reading *find_spare(struct reading_pool *pool, size_t capacity)
{
	struct pooled_reading **link = &pool->spares;

	for (size_t tried = 0; *link && tried < SPARES_TRIED; tried++) {
		if ((*link)->capacity >= capacity && (*link)->capacity <= 2 * capacity)
			return pop_spare(pool, link);
		link = &(*link)->next_spare;
	}
	if (*link)
		free(pop_spare(pool, link));
	return NULL;
}

static struct pooled_reading *find_room(struct reading_pool *pool, size_t size)
{
	size_t capacity = align_up(size, CAPACITY_STEP);

	pthread_mutex_lock(&pool->lock);

	struct pooled_reading *room = find_spare(pool, capacity);

	pthread_mutex_unlock(&pool->lock);
	if (!room && (room = malloc(sizeof(*room) + capacity)))
		room->capacity = capacity;
	return room;
}

struct stack_reading *reading_pool_get(struct reading_pool *pool, struct stack_range range,
				       struct stack_range hole)
{
	if (hole.start <= range.start || hole.end >= range.end)
		hole = (struct stack_range){};

	size_t size = range.end - range.start - (hole.end - hole.start);
	struct pooled_reading *room = find_room(pool, size);

	if (!room)
		return NULL;
	room->reading = (struct stack_reading){ range.start, { room->bytes, size }, .hole = hole };
	room->references = 1;
	pool->size += room->capacity;
	return &room->reading;
}

struct stack_reading *reading_pool_copy(struct reading_pool *pool, u64 start, struct bytes bytes)
{
	struct stack_reading *copy = reading_pool_get(
		pool, (struct stack_range){ start, start + bytes.size }, (struct stack_range){});

	if (!copy)
		return NULL;
	if (bytes.size)
		memcpy(pooled(copy)->bytes, bytes.data, bytes.size);
	copy->is_sample = true;
	return copy;
}

const struct stack_reading *reading_pool_share(const struct stack_reading *reading)
{
	if (reading)
		pooled(reading)->references++;
	return reading;
}

void reading_pool_release(struct reading_pool *pool, const struct stack_reading *reading)
{
	if (!reading || --pooled(reading)->references)
		return;

	struct pooled_reading *spare = pooled(reading);

	pool->size -= spare->capacity;
	pthread_mutex_lock(&pool->lock);
	if (spare->capacity && pool->spare_size + spare->capacity <= SPARE_SIZE_MAX) {
		spare->next_spare = pool->spares;
		pool->spare_size += spare->capacity;
		pool->spares = TAKE(spare);
	}
	pthread_mutex_unlock(&pool->lock);
	free(spare);
}

bool stack_reading_fill(struct stack_reading *reading, s32 tid)
{
	size_t size = reading->bytes.size;
	size_t below_hole = reading->hole.end ? reading->hole.start - reading->start : size;
	u8 *bytes = pooled(reading)->bytes;

	reading->began = stack_reading_clock();

	size_t got = live_memory_read(tid, reading->start, bytes, below_hole);
	bool is_refused = !got && errno == EPERM;

	if (got == below_hole && got < size)
		got += live_memory_read(tid, reading->hole.end, bytes + got, size - got);
	reading->bytes.size = got;
	reading->ended = stack_reading_clock();
	return !is_refused;
}
