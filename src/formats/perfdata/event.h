/* The events of a recording, and which of them a record belongs to. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/table.h"
#include "base/vector.h"
#include "formats/perfdata/attr.h"

/* Immutable once its first sample has been read. */
struct event {
	u32 index; /* in its recording */
	struct attr attr;
	struct bytes raw_attr; /* as in the file */
	bool swap;
	const char *name; /* never NULL: made from the attr if the recording gives none */
	bool name_recorded;
	VECTOR(u64) ids;

	const struct event *leader; /* itself, outside a group */
	u32 group_size;		    /* in a leader, itself included; else 0 */
	const char *group_name;

	/* Made up by a hardware trace decoder; see struct trace_detail. */
	bool synthesized;

	/* From `perf record --off-cpu`: the thread, period and call chain are in the raw data. */
	bool off_cpu;

	/* Where fields lie from the start of a sample; 0 if absent. */
	u8 ip_offset, tid_offset, time_offset, id_offset;
	u8 head_size; /* of a sample up to its period; what follows varies in size */
	/* How far fields start before the end of any other kernel record; 0 if absent. */
	u8 trailer_size, trailer_time_offset, trailer_id_offset;
};

/* Only the thread that reads the recording may use this while a pipe can still add to it. */
struct events {
	VECTOR(struct event *) list;
	struct table by_id;
	struct arena arena;
};

MUST_CHECK struct error *events_add(struct events *events, struct bytes raw_attr, bool swap,
				    struct event **event);
MUST_CHECK struct error *events_add_id(struct events *events, struct event *event, u64 id);
MUST_CHECK struct error *events_rename(struct events *events, struct event *event,
				       const char *name);
void events_deinit(struct events *events);

/* Works out the offsets from the attr, for an event that is in no list. */
void event_locate_fields(struct event *event);

/* NULL if the ID is unknown. A recording's only event owns every ID. */
struct event *events_find(const struct events *events, u64 id);

/* The event that wrote a kernel record, or NULL if its ID is unknown. */
const struct event *events_of_record(const struct events *events, u32 type, struct bytes record);

static inline bool event_is_dummy(const struct event *event)
{
	return event->attr.type == EVENT_SOFTWARE && event->attr.config == SOFTWARE_DUMMY;
}

static inline bool event_has(const struct event *event, u64 sample_fields)
{
	return event->attr.sample_type & sample_fields;
}
