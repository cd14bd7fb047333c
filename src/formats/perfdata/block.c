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

static bool continues_run(const struct block *block, const struct block_entry *entry,
			  const struct block_entry *next)
{
	return next->time >= entry->time &&
	       !(block->ordered && (time_is_missing(entry->time) || time_is_missing(next->time)));
}

static u8 one_more(u8 count)
{
	return count + (count < BLOCK_LOOKAHEAD);
}

bool block_finish(struct block *block)
{
	struct block_entry *entries = block->entries.items;
	size_t count = block->entries.count;
	u8 samples = 0, thread_samples = 0;
	u32 bytes = 0;

	for (size_t i = 0; i < count; i++) {
		bytes += entries[i].size;
		if (likely(i + 1 < count && continues_run(block, &entries[i], &entries[i + 1])))
			continue;
		if (!vector_push(&block->runs, (struct block_run){ i + 1, bytes }))
			return false;
		bytes = 0;
	}
	for (size_t i = count; i--;) {
		struct block_entry *entry = &entries[i];
		bool same_thread = samples && entry->samples && entry->tid == entry[1].tid &&
				   entry->pid == entry[1].pid;

		entry->thread_samples = thread_samples = same_thread ? one_more(thread_samples) : 1;
		entry->samples = samples = entry->samples ? one_more(samples) : 0;
	}
	return true;
}
