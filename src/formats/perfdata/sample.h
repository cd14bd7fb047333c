/* The fields of a sample. Arrays stay in the record, in the file's byte order. */
#pragma once

#include "formats/perfdata/record.h"

struct words {
	const u8 *data;
	size_t count;
	bool swap;
};

static inline u64 words_at(const struct words *words, size_t index)
{
	return load_u64(words->data + index * sizeof(u64), words->swap);
}

/* Who, when and where: in a sample, and at the end of the kernel's other records. */
struct sample_id {
	s32 pid, tid; /* -1 if absent */
	u32 cpu;      /* UINT32_MAX if absent */
	u64 time, id, stream_id;
};

struct registers {
	enum registers_abi abi;
	u64 mask; /* which registers `values` holds, by perf's numbers */
	struct words values;
};

struct counter {
	u64 value, id, lost;
};

struct branch {
	u64 from, to;
	bool mispredicted, predicted, in_transaction, aborted, not_taken;
	u16 cycles;
	u8 type, speculation, new_type;
};

struct sample {
	struct sample_id id;
	enum cpu_mode mode;
	u64 ip, addr;
	u64 period; /* the attr's if the sample has none */
	struct {
		u64 time_enabled, time_running, format;
		size_t count; /* see sample_counter() */
		struct words words;
	} read;
	struct words callchain;
	struct words deferred_callchain; /* the user part that a later record supplied */
	struct bytes raw;
	struct {
		size_t count; /* see sample_branch() */
		struct words words, counters;
	} branches;
	struct registers user_registers, intr_registers;
	struct bytes user_stack; /* the part that the kernel filled */
	u64 user_stack_capacity;
	u64 weight;
	u16 weight2, weight3; /* instruction latency; retire latency or pipeline stage cycles */
	u64 data_src, transaction, phys_addr, cgroup, data_page_size, code_page_size;
	struct bytes aux;
	/* What follows the last field: in a synthesized event, a struct trace_detail. */
	struct bytes rest;
};

/* For a RECORD_SAMPLE that has an event. False if it is too short for its fields. */
MUST_CHECK bool sample_parse(const struct record *record, struct sample *sample);

/* Most samples have these first fields, perhaps a few of the others, and the host's byte order. */
static inline bool sample_is_usual(const struct record *record)
{
	const u64 optional = SAMPLE_CPU | SAMPLE_PERIOD | SAMPLE_CALLCHAIN;
	u64 fields = record->event->attr.sample_type;

	fields &= ~(optional | (fields & SAMPLE_ID ? SAMPLE_ID : SAMPLE_IDENTIFIER));
	return fields == (SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME) && !record->swap;
}

/* As sample_parse(), but quicker: for a usual sample, over an earlier one of the same event. */
MUST_CHECK static inline bool sample_overwrite(const struct record *record, struct sample *sample)
{
	const struct event *event = record->event;
	u64 fields = event->attr.sample_type;
	const u8 *first = record->data + event->ip_offset, *at = record->data + event->head_size;
	size_t left = record->size - event->head_size;

	if (unlikely(record->size < event->head_size))
		return false;
	sample->mode = record_cpu_mode(record);
	sample->ip = load_u64(first, false);
	sample->id.pid = (s32)load_u32(first + sizeof(u64), false);
	sample->id.tid = (s32)load_u32(first + sizeof(u64) + sizeof(u32), false);
	sample->id.time = load_u64(first + 2 * sizeof(u64), false);
	if (fields & (SAMPLE_ID | SAMPLE_IDENTIFIER))
		sample->id.id = load_u64(record->data + event->id_offset, false);
	if (fields & SAMPLE_CPU)
		sample->id.cpu =
			load_u32(at - (fields & SAMPLE_PERIOD ? 2 : 1) * sizeof(u64), false);
	if (fields & SAMPLE_PERIOD)
		sample->period = load_u64(at - sizeof(u64), false);
	if (fields & SAMPLE_CALLCHAIN) {
		u64 count = left < sizeof(u64) ? UINT64_MAX : load_u64(at, false);

		if (unlikely(count >= left / sizeof(u64)))
			return false;
		sample->callchain.data = at + sizeof(u64);
		sample->callchain.count = count;
		at += (count + 1) * sizeof(u64);
		left -= (count + 1) * sizeof(u64);
	}
	sample->rest = (struct bytes){ at, left };
	return true;
}

/* The sampled address alone, without parsing the rest; 0 if there is none. */
static inline u64 sample_peek_ip(const struct record *record)
{
	size_t offset = record->event->ip_offset;

	return likely(offset && offset + sizeof(u64) <= record->size) ?
		       load_u64(record->data + offset, record->swap) :
		       0;
}

/* Likewise the call chain, if it follows the period and is in the host's byte order; else empty. */
static inline struct words sample_peek_callchain(const struct record *record)
{
	const struct event *event = record->event;
	struct cursor cursor =
		cursor_from((struct bytes){ record->data, record->size }, event->head_size, false);
	u64 count = cursor_u64(&cursor);
	const u8 *data = cursor_take_array(&cursor, count, sizeof(u64));

	if (!data || record->swap || !event_has(event, SAMPLE_CALLCHAIN) ||
	    event_has(event, SAMPLE_READ))
		return (struct words){};
	return (struct words){ data, count };
}

/* For any record; what it lacks is marked absent. */
void sample_id_parse(const struct record *record, struct sample_id *id);

/* The values of a PERF_SAMPLE_READ field or RECORD_READ, into sample->read. */
void sample_parse_counters(struct cursor *cursor, u64 read_format, struct sample *sample);

struct counter sample_counter(const struct sample *sample, size_t index);
struct branch sample_branch(const struct sample *sample, size_t index);

/* False if that register was not sampled. */
bool registers_get(const struct registers *registers, unsigned int number, u64 *value);
