/* One record of a recording, framed but not parsed. */
#pragma once

#include <stdatomic.h>

#include "perfdata/event.h"

/* A block of input that records point into. Whoever keeps a record holds its chunk. */
struct chunk {
	atomic_uint references;
	size_t capacity;
	bool spilled; /* backed by a temporary file, not by memory */
	u8 *data;
};

/* With one reference; NULL when memory runs out. */
MUST_CHECK struct chunk *chunk_create(size_t capacity);
MUST_CHECK struct error *chunk_create_spilled(size_t capacity, const char *directory,
					      struct chunk **chunk);
struct chunk *chunk_hold(struct chunk *chunk);
void chunk_release(struct chunk *chunk);

struct record {
	const u8 *data; /* from the header on, in the file's byte order; may be unaligned */
	struct chunk *chunk;
	const struct event *event; /* NULL for a tool's record, or if its ID is unknown */
	u64 time;		   /* 0 if it has none */
	u64 offset;		   /* in its file; of the enclosing record if it was compressed */
	u32 type;
	u32 payload_size; /* bytes that follow `size`, for RECORD_AUXTRACE and RECORD_TRACING_DATA
			   */
	u16 misc;
	u16 size;
	bool swap;
};

static inline enum cpu_mode record_cpu_mode(const struct record *record)
{
	return record->misc & MISC_CPU_MODE;
}

/* A cursor over what follows the header. */
static inline struct cursor record_body(const struct record *record)
{
	return cursor_from((struct bytes){ record->data, record->size }, RECORD_HEADER_SIZE,
			   record->swap);
}

static inline struct bytes record_payload(const struct record *record)
{
	return (struct bytes){ record->data + record->size, record->payload_size };
}

/* perf's name without "PERF_RECORD_", or NULL for a type that we do not know. */
const char *record_type_name(u32 type);

/* Says that the record is shorter than its contents claim. The caller adds the file's name. */
MUST_CHECK struct error *record_malformed(const struct record *record);

/* Anything that yields records: a file in its own order or in time order, a trace decoder. */
struct record_source {
	/*
	 * Sets record->data to NULL at the end. The record is valid until the next call, or for as
	 * long as its chunk is held. Damage is reported after every intact record has been given.
	 */
	struct error *(*next)(struct record_source *source, struct record *record);
	void (*destroy)(struct record_source *source);
};

/* Takes the variable's address, so that it can serve as a cleanup. */
static inline void record_source_close(struct record_source **source)
{
	if (*source)
		(*source)->destroy(TAKE(*source));
}
