#include "tools/record/unwinding/readings.h"

#include <errno.h>

#include "base/cursor.h"
#include "events/host/host.h"
#include "tools/record/unwinding/live_memory.h"

#define CAPACITY_STEP (64 * KIB)
#define SPARE_SIZE_MAX (32 * MIB)

struct pooled_reading {
	struct stack_reading reading;
	size_t references, capacity;
	struct pooled_reading *next_spare;
	u8 bytes[];
};

static struct pooled_reading *pooled(const struct stack_reading *reading)
{
	return container_of(reading, struct pooled_reading, reading);
}

const u8 *stack_reading_at(const struct stack_reading *reading, u64 address, size_t size)
{
	const struct address_range *hole = &reading->hole;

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

static struct pooled_reading *find_room(struct reading_pool *pool, size_t size)
{
	size_t capacity = align_up(size, CAPACITY_STEP);

	for (struct pooled_reading **link = &pool->spares; *link; link = &(*link)->next_spare) {
		if ((*link)->capacity >= capacity && (*link)->capacity <= 2 * capacity)
			return pop_spare(pool, link);
	}
	/* Spares of a size that is no longer wanted make way. */
	if (pool->spares && pool->spare_size > SPARE_SIZE_MAX / 2)
		free(pop_spare(pool, &pool->spares));

	struct pooled_reading *fresh = malloc(sizeof(*fresh) + capacity);

	if (fresh)
		fresh->capacity = capacity;
	return fresh;
}

struct stack_reading *reading_pool_get(struct reading_pool *pool, struct address_range range,
				       struct address_range hole)
{
	if (hole.start <= range.start || hole.end >= range.end)
		hole = (struct address_range){};

	size_t size = range.end - range.start - (hole.end - hole.start);
	struct pooled_reading *room = find_room(pool, size);

	if (!room)
		return NULL;
	room->reading = (struct stack_reading){ range.start, { room->bytes, size }, .hole = hole };
	room->references = 1;
	pool->size += room->capacity;
	return &room->reading;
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
	if (pool->spare_size + spare->capacity > SPARE_SIZE_MAX) {
		free(spare);
		return;
	}
	spare->next_spare = pool->spares;
	pool->spares = spare;
	pool->spare_size += spare->capacity;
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
