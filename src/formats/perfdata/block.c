#include "formats/perfdata/block.h"

#define LARGEST_BLOCK (64 * MIB)

static void destroy(struct chunk *chunk)
{
	struct block *block = container_of(chunk, struct block, chunk);

	chunk_drop_pages(block->storage, block->offset);
	chunk_release(block->storage);
	vector_deinit(&block->entries);
	vector_deinit(&block->runs);
	free(block);
}

struct block *block_create(const struct record *first, bool expanded, bool ordered)
{
	struct block *block = malloc(sizeof(*block));

	if (block)
		*block = (struct block){
			.chunk = { .references = 1, .data = (u8 *)first->data, .destroy = destroy },
			.storage = chunk_hold(first->chunk),
			.offset = first->offset,
			.expanded = expanded,
			.swap = first->swap,
			.ordered = ordered,
		};
	return block;
}

bool block_can_add(const struct block *block, const struct record *record, bool expanded)
{
	if (record->chunk != block->storage || expanded != block->expanded)
		return false;

	size_t distance = record->data - block->chunk.data;

	return distance < LARGEST_BLOCK &&
	       record->offset == block->offset + (expanded ? 0 : distance);
}

static u8 one_more(u8 count)
{
	return count + (count < BLOCK_LOOKAHEAD);
}

/* Finds the run that starts at `first`, and says where it ends. */
static struct block_run find_run(const struct block *block, size_t first)
{
	const struct block_entry *entry = block->entries.items + first;
	const struct block_entry *end = block->entries.items + block->entries.count;
	u64 time = entry->time, latest = UINT64_MAX - block->ordered;
	u32 bytes = entry->size;

	if (block->ordered && time_is_missing(time))
		end = entry + 1;
	for (entry++; entry < end && entry->time >= time && entry->time <= latest; entry++) {
		time = entry->time;
		bytes += entry->size;
	}
	return (struct block_run){ entry - block->entries.items, bytes };
}

static void count_ahead(struct block_entry *entries, size_t count)
{
	u8 samples = 0, thread_samples = 0;
	u64 thread = 0;

	for (size_t i = count; i--;) {
		struct block_entry *entry = &entries[i];

		if (unlikely(!entry->samples)) {
			entry->thread_samples = 1;
			samples = thread_samples = 0;
			continue;
		}

		u64 next_thread = thread;

		thread = (u32)entry->pid | (u64)(u32)entry->tid << 32;
		thread_samples = one_more(thread == next_thread ? thread_samples : 0);
		entry->thread_samples = thread_samples;
		entry->samples = samples = one_more(samples);
	}
}

bool block_finish(struct block *block)
{
	count_ahead(block->entries.items, block->entries.count);
	for (size_t first = 0; first < block->entries.count;
	     first = vector_last(&block->runs)->end) {
		if (!vector_push(&block->runs, find_run(block, first)))
			return false;
	}
	return true;
}
