#include "formats/perfdata/event.h"

#include "formats/perfdata/event_name.h"

#define HEAD_FIELDS                                                                           \
	(SAMPLE_IDENTIFIER | SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME | SAMPLE_ADDR | SAMPLE_ID | \
	 SAMPLE_STREAM_ID | SAMPLE_CPU | SAMPLE_PERIOD)

static u8 size_of_fields(const struct event *event, u64 fields)
{
	return __builtin_popcountll(event->attr.sample_type & fields) * sizeof(u64);
}

static u8 sample_offset(const struct event *event, u64 field, u64 earlier)
{
	return event_has(event, field) ? RECORD_HEADER_SIZE + size_of_fields(event, earlier) : 0;
}

static u8 trailer_offset(const struct event *event, u64 field, u64 later)
{
	return event_has(event, field) ? size_of_fields(event, field | later) : 0;
}

void event_locate_fields(struct event *event)
{
	const u64 before_tid = SAMPLE_IDENTIFIER | SAMPLE_IP, before_time = before_tid | SAMPLE_TID;
	const u64 after_id = SAMPLE_STREAM_ID | SAMPLE_CPU | SAMPLE_IDENTIFIER;
	bool identified = event_has(event, SAMPLE_IDENTIFIER);

	event->head_size = RECORD_HEADER_SIZE + size_of_fields(event, HEAD_FIELDS);
	event->ip_offset = sample_offset(event, SAMPLE_IP, SAMPLE_IDENTIFIER);
	event->tid_offset = sample_offset(event, SAMPLE_TID, before_tid);
	event->time_offset = sample_offset(event, SAMPLE_TIME, before_time);
	event->id_offset = identified ? RECORD_HEADER_SIZE :
					sample_offset(event, SAMPLE_ID,
						      before_time | SAMPLE_TIME | SAMPLE_ADDR);
	if (!(event->attr.flags & ATTR_SAMPLE_ID_ALL))
		return;
	event->trailer_size =
		size_of_fields(event, SAMPLE_TID | SAMPLE_TIME | SAMPLE_ID | after_id);
	event->trailer_time_offset = trailer_offset(event, SAMPLE_TIME, SAMPLE_ID | after_id);
	event->trailer_id_offset =
		identified ? sizeof(u64) : trailer_offset(event, SAMPLE_ID, after_id);
}

struct error *events_add(struct events *events, struct bytes raw_attr, bool swap,
			 struct event **event)
{
	CLEANUP(buffer_deinit) struct buffer name = {};
	struct event *added = arena_alloc(&events->arena, sizeof(*added));

	TRY_ALLOC(added);
	*added = (struct event){ .index = events->list.count, .swap = swap, .leader = added };
	added->raw_attr.size = raw_attr.size;
	TRY_ALLOC(added->raw_attr.data = arena_copy(&events->arena, raw_attr.data, raw_attr.size));
	attr_decode(raw_attr, swap, &added->attr);
	event_locate_fields(added);
	event_name_from_attr(&added->attr, &name);
	TRY(buffer_check(&name));
	TRY_ALLOC(added->name = arena_copy(&events->arena, name.data, name.size));
	TRY_ALLOC(vector_push(&events->list, added));
	*event = added;
	return NULL;
}

struct error *events_add_id(struct events *events, struct event *event, u64 id)
{
	struct table_slot *slot = table_insert(&events->by_id, id);

	TRY_ALLOC(slot);
	if (slot->pointer != event)
		TRY_ALLOC(vector_push(&event->ids, id));
	slot->pointer = event;
	return NULL;
}

static void note_off_cpu(struct event *event)
{
	if (event->attr.type != EVENT_SOFTWARE || event->attr.config != SOFTWARE_BPF_OUTPUT ||
	    !event_has(event, SAMPLE_RAW) || event_has(event, SAMPLE_READ | SAMPLE_CALLCHAIN) ||
	    strcmp(event->name, "offcpu-time") != 0)
		return;
	event->off_cpu = true;
	event->tid_offset = event->head_size + sizeof(u32);
}

struct error *events_rename(struct events *events, struct event *event, const char *name)
{
	const char *copy = arena_string(&events->arena, name);

	TRY_ALLOC(copy);
	event->name = copy;
	event->name_recorded = true;
	note_off_cpu(event);
	return NULL;
}

void events_deinit(struct events *events)
{
	vector_for_each(event, &events->list)
		vector_deinit(&(*event)->ids);
	vector_deinit(&events->list);
	table_deinit(&events->by_id);
	arena_deinit(&events->arena);
}

static bool has_one_recorded_event(const struct events *events)
{
	return events->list.count == 1 || events->list.items[1]->synthesized;
}

struct event *events_find(const struct events *events, u64 id)
{
	if (!events->list.count)
		return NULL;

	struct event *event = events->list.count > 1 ? table_get(&events->by_id, id) : NULL;

	/* Tools give the records that they make up an ID of zero. */
	return event || (id && !has_one_recorded_event(events)) ? event : events->list.items[0];
}

const struct event *events_of_record(const struct events *events, u32 type, struct bytes record)
{
	if (!events->list.count)
		return NULL;

	/* All events must keep their IDs in one place, or no reader could tell them apart. */
	const struct event *first = events->list.items[0];
	size_t offset = type == RECORD_SAMPLE ? first->id_offset : first->trailer_id_offset;

	if (!offset || has_one_recorded_event(events))
		return first;
	if (offset + sizeof(u64) > record.size)
		return first;
	if (type == RECORD_SAMPLE)
		return events_find(events, load_u64(record.data + offset, first->swap));

	const struct event *event =
		events_find(events, load_u64(record.data + record.size - offset, first->swap));

	return event ? event : first;
}
