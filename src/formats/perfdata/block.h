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
	s32 pid, tid;	 /* a sample's; -1 if it has none */
	u32 offset : 31; /* from the block's data */
	u32 has_payload : 1;
	u16 size;
	/* The samples of known events that stand in a row from here on, and those of this thread.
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
	bool has_samples; /* or trace data */
	bool ordered;	  /* so a record without a time is a run of its own */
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
	struct block_entry entry = {
		.time = record->time,
		.event = record->event,
		.offset = record->data - block->chunk.data,
		.has_payload = record->payload_size != 0,
		.size = record->size,
		.samples = record->type == RECORD_SAMPLE && record->event,
	};

	block->has_samples |= record->type == RECORD_SAMPLE || record->type == RECORD_AUXTRACE;
	if (entry.samples)
		record_sample_thread(record, &entry.pid, &entry.tid);
	return vector_push(&block->entries, entry);
}

MUST_CHECK bool block_finish(struct block *block);

static inline void block_get_record(struct block *block, const struct block_entry *entry,
				    struct record *record)
{
	record_read_header(record, block->chunk.data + entry->offset, block->swap);
	/* What was indexed counts, should a mapped file have changed since. */
	record->size = entry->size;
	if (entry->samples)
		record->type = RECORD_SAMPLE;
	record->chunk = &block->chunk;
	record->event = entry->event;
	record->time = entry->time;
	record->offset = block->offset + (block->expanded ? 0 : entry->offset);
	if (unlikely(entry->has_payload))
		record->payload_size = record_stated_payload_size(record);
}
