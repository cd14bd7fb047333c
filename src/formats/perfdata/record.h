/* One record of a recording, framed but not parsed. */
#pragma once

#include "formats/perfdata/chunk.h"
#include "formats/perfdata/event.h"

struct record {
	const u8 *data; /* from the header on, in the file's byte order; may be unaligned */
	struct chunk *chunk;
	const struct event *event; /* NULL for a tool's record, or if its ID is unknown */
	u64 time;		   /* 0 if it has none */
	u64 offset;		   /* in its file; of the enclosing record if it was compressed */
	u32 type;
	u32 payload_size; /* what follows `size`, in RECORD_AUXTRACE and RECORD_TRACING_DATA */
	u16 misc;
	u16 size;
	bool swap;
};

static inline enum cpu_mode record_cpu_mode(const struct record *record)
{
	return record->misc & MISC_CPU_MODE;
}

static inline void record_read_misc(struct record *record)
{
	record->misc = load_u16(record->data + 4, record->swap);
}

/* Fills in what the header at `data` says. */
static inline void record_read_header(struct record *record, const u8 *data, bool swap)
{
	record->data = data;
	record->type = load_u32(data, swap);
	record->misc = load_u16(data + 4, swap);
	record->size = load_u16(data + 6, swap);
	record->payload_size = 0;
	record->swap = swap;
}

/* Fills in the event and the time, once the whole record is there. */
static inline void record_identify(struct record *record, const struct events *events)
{
	const struct event *event = NULL;
	size_t offset = 0;

	if (record->type < RECORD_FIRST_TOOL_TYPE)
		event = likely(events->list.count == 1) ?
				events->list.items[0] :
				events_of_record(events, record->type,
						 (struct bytes){ record->data, record->size });
	if (event && record->type == RECORD_SAMPLE)
		offset = event->time_offset;
	else if (event && event->trailer_time_offset < record->size)
		offset = record->size - event->trailer_time_offset;
	record->event = event;
	record->time = offset && offset + sizeof(u64) <= record->size ?
			       load_u64(record->data + offset, record->swap) :
			       0;
}

/* A record with such a time takes no part in the ordering. */
static inline bool time_is_missing(u64 time)
{
	return time == 0 || time == UINT64_MAX;
}

/* For a sample of a known event. Both are -1 if it does not say. */
static inline void record_sample_thread(const struct record *record, s32 *pid, s32 *tid)
{
	size_t offset = record->event->tid_offset;

	*pid = *tid = -1;
	if (likely(offset && offset + sizeof(u64) <= record->size)) {
		*pid = (s32)load_u32(record->data + offset, record->swap);
		*tid = (s32)load_u32(record->data + offset + sizeof(u32), record->swap);
	}
}

static inline bool record_is_compressed(const struct record *record)
{
	return record->type == RECORD_COMPRESSED || record->type == RECORD_COMPRESSED2;
}

/* Each header must be loaded to find the next, so a walk over records looks some way ahead. */
static inline void prefetch_records_after(const u8 *record, size_t size)
{
	const size_t distance = 96 * CACHE_LINE;

	if (size < distance / 3)
		prefetch_for_one_use(record + distance, 3 * CACHE_LINE);
	else /* Large ones are stack copies, which have one size. */
		prefetch_bytes(record + 12 * size - sizeof(u64), 2 * CACHE_LINE);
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

/* How many bytes follow the record that its header does not count. */
u64 record_stated_payload_size(const struct record *record);

/* perf's name without "PERF_RECORD_", or NULL for a type that we do not know. */
const char *record_type_name(u32 type);

/* Also true for simpleperf's own types, which have no such name. */
bool record_type_is_known(u32 type);

/* Whether a newer perf might use it. */
static inline bool record_type_is_likely(u32 type)
{
	return type && type <= UINT8_MAX;
}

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
		(*source)->destroy(*source);
	*source = NULL;
}
