#include "formats/perfdata/mapped_blocks.h"

void mapped_blocks_init(struct mapped_blocks *blocks, const struct recording *recording,
			size_t part, bool ordered, size_t ahead)
{
	*blocks = (struct mapped_blocks){
		.ordered = ordered,
		.ahead = MIN(ahead, MAPPED_BLOCKS_MOST_AHEAD),
		.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
		.indexed = PTHREAD_COND_INITIALIZER,
	};
	mapped_part_init(&blocks->part, recording, part);
	blocks->offset = blocks->part.start;
	blocks->count = blocks->part.segment_count;
}

void mapped_blocks_deinit(struct mapped_blocks *blocks)
{
	for (size_t i = 0; i < ARRAY_SIZE(blocks->segments); i++)
		block_release(&blocks->segments[i].block);
	mapped_part_deinit(&blocks->part);
}

/* Adds the samples that follow `last`, as far as the block has room. */
static void add_series(struct block *block, struct segment_walk *walk, const struct record *last)
{
	struct sample_series series = sample_series_begin(walk, last, UINT64_MAX);
	struct block_entry *entry = block->entries.items + block->entries.count;
	const struct block_entry *end = block->entries.items + block->entries.capacity;
	const u8 *base = block->chunk.data;

	if (!series.event)
		return;

	size_t time_offset = series.event->time_offset, tid_offset = series.event->tid_offset;

	for (const u8 *sample; entry < end && (sample = sample_series_next(&series)); entry++) {
		entry->time = load_u64(sample + time_offset, false);
		entry->event = series.event;
		entry->pid = (s32)load_u32(sample + tid_offset, false);
		entry->tid = (s32)load_u32(sample + tid_offset + sizeof(u32), false);
		entry->offset = sample - base;
		entry->size = series.at - sample;
		entry->samples = 1;
	}
	block->entries.count = entry - block->entries.items;
	sample_series_end(&series, walk);
}

static struct indexed_segment index_segment(struct mapped_blocks *blocks, size_t number, u64 start,
					    size_t usual_entries)
{
	struct segment_walk walk = segment_walk_begin(&blocks->part, number, start);
	struct block *block = NULL;
	struct record record;
	bool fits = true;

	while (fits && segment_walk_next(&walk, &record)) {
		if (unlikely(!block)) {
			block = block_create(&record, false, blocks->ordered);
			fits = block && vector_reserve(&block->entries, usual_entries);
		}
		fits = fits && block_add(block, &record);
		if (fits)
			add_series(block, &walk, &record);
	}
	if (fits && block)
		fits = block_finish(block);
	return (struct indexed_segment){ .done = true, .failed = !fits, walk, block };
}

static struct indexed_segment *slot_of(struct mapped_blocks *blocks, size_t number)
{
	return &blocks->segments[number % ARRAY_SIZE(blocks->segments)];
}

/* With the lock held, which it drops meanwhile. */
static bool index_unclaimed(struct mapped_blocks *blocks, size_t ahead)
{
	if (blocks->claimed >= MIN(blocks->count, blocks->taken + ahead))
		return false;

	size_t number = blocks->claimed++, usual_entries = blocks->usual_entries;
	u64 start = number == blocks->taken ? blocks->offset : SEGMENT_START_UNKNOWN;

	pthread_mutex_unlock(&blocks->lock);

	struct indexed_segment indexed = index_segment(blocks, number, start, usual_entries);

	pthread_mutex_lock(&blocks->lock);
	*slot_of(blocks, number) = indexed;
	if (indexed.block)
		blocks->usual_entries = indexed.block->entries.count * 9 / 8;
	pthread_cond_signal(&blocks->indexed);
	return true;
}

bool mapped_blocks_index_ahead(struct mapped_blocks *blocks)
{
	pthread_mutex_lock(&blocks->lock);

	bool indexed = index_unclaimed(blocks, blocks->ahead);

	pthread_mutex_unlock(&blocks->lock);
	return indexed;
}

/* Rather than wait for the thread that indexes the next segment, this one takes on a later one. */
static struct indexed_segment await_next(struct mapped_blocks *blocks)
{
	struct indexed_segment *slot = slot_of(blocks, blocks->taken), indexed;

	pthread_mutex_lock(&blocks->lock);
	while (!slot->done) {
		if (!index_unclaimed(blocks, MAX(blocks->ahead, 1)))
			pthread_cond_wait(&blocks->indexed, &blocks->lock);
	}
	indexed = *slot;
	*slot = (struct indexed_segment){};
	pthread_mutex_unlock(&blocks->lock);
	return indexed;
}

struct error *mapped_blocks_take(struct mapped_blocks *blocks, struct block **block)
{
	for (*block = NULL; !*block && blocks->taken < blocks->count;) {
		struct indexed_segment next = await_next(blocks);

		if (next.walk.start != blocks->offset || next.walk.at > blocks->part.end) {
			block_release(&next.block);
			next = index_segment(blocks, blocks->taken, blocks->offset, 0);
		}
		pthread_mutex_lock(&blocks->lock);
		blocks->offset = next.walk.at;
		blocks->taken++;
		if (next.failed || !segment_walk_is_complete(&next.walk))
			blocks->count = blocks->taken;
		pthread_mutex_unlock(&blocks->lock);
		if (next.failed) {
			block_release(&next.block);
			return error_no_memory();
		}
		*block = next.block;
	}
	return NULL;
}
