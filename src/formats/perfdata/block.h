/*
 * A block is a stretch of consecutive records together with their index. The index holds all that
 * ordering and replay need to know of a sample, so those serial stages never touch the sample's own
 * bytes. One thread builds a block; after block_finish() it is immutable, and any thread may read
 * it.
 */
#pragma once

#include "formats/perfdata/record.h"

/* How far the counts in an entry look ahead. */
#define BLOCK_LOOKAHEAD UINT8_MAX

struct block_entry {
	u64 time;
	const struct event *event;
	s32 pid, tid; /* a sample's; -1 if it has none */
	u32 offset;   /* from the block's data */
	u16 size;
	/*
	 * The samples of known events that stand in a row from here on, and those of this thread.
	 */
	u8 samples, thread_samples;
};

/* Entries whose times ascend, as those from one ring buffer do. It starts where the last ended. */
struct block_run {
	u32 end;
	u32 bytes; /* of its records */
};

struct block {
	struct chunk chunk; /* its records point here; the last release destroys the block */
	struct chunk *storage;
	u64 offset;    /* of chunk.data in the file */
	bool expanded; /* from a compressed record, whose offset all its records share */
	bool swap;
	bool has_samples;  /* or trace data */
	bool has_payloads; /* never in a mapped file, whose bytes could change */
	bool ordered;	   /* so a record without a time is a run of its own */
	VECTOR(struct block_entry) entries;
	VECTOR(struct block_run) runs;
};

/* Starts an empty block where `first` is, with one reference. NULL when memory runs out. */
MUST_CHECK struct block *block_create(const struct record *first, bool expanded, bool ordered);

/* Takes the variable's address, so that it can serve as a cleanup. */
static inline void block_release(struct block **block)
{
	if (*block)
		chunk_release(&TAKE(*block)->chunk);
}

/* Whether the record lies where block_add() can take it. */
bool block_can_add(const struct block *block, const struct record *record, bool expanded);

/* False when memory runs out, as for block_finish(). */
MUST_CHECK static inline bool block_add(struct block *block, const struct record *record)
{
	if (!vector_reserve(&block->entries, block->entries.count + 1))
		return false;

	/*
	 * Filled in place, since copying a struct that was just written piecemeal stalls the CPU.
	 */
	struct block_entry *entry = &block->entries.items[block->entries.count++];

	entry->time = record->time;
	entry->event = record->event;
	entry->offset = record->data - block->chunk.data;
	entry->size = record->size;
	entry->samples = record->type == RECORD_SAMPLE && record->event;
	if (likely(entry->samples))
		record_sample_thread(record, &entry->pid, &entry->tid);
	block->has_samples |= record->type == RECORD_SAMPLE || record->type == RECORD_AUXTRACE;
	block->has_payloads |= record->payload_size != 0;
	return true;
}

MUST_CHECK bool block_finish(struct block *block);

/* All of a sample's record but `misc`, without touching its bytes. */
static inline void block_get_sample(struct block *block, const struct block_entry *entry,
				    struct record *record)
{
	*record = (struct record){
		.data = block->chunk.data + entry->offset,
		.chunk = &block->chunk,
		.event = entry->event,
		.time = entry->time,
		.offset = block->offset + (block->expanded ? 0 : entry->offset),
		.type = RECORD_SAMPLE,
		.size = entry->size, /* what was indexed counts, should a mapped file have changed
				      */
		.swap = block->swap,
	};
}

static inline void block_get_record(struct block *block, const struct block_entry *entry,
				    struct record *record)
{
	block_get_sample(block, entry, record);
	record_read_misc(record);
	if (!entry->samples)
		record->type = load_u32(record->data, record->swap);
	if (unlikely(block->has_payloads))
		record->payload_size = record_stated_payload_size(record);
}
