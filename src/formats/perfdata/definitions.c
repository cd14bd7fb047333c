#include "formats/perfdata/definitions.h"

#include "formats/perfdata/counting.h"
#include "formats/perfdata/features.h"
#include "formats/perfdata/stream.h"

#define LONGEST_LOOKAHEAD (256 * MIB)

static struct error *define_event(struct recording *recording, const struct record *record)
{
	struct cursor cursor = record_body(record), peek = cursor;
	struct event *event;

	cursor_skip(&peek, offsetof(struct attr, size));

	u32 size = cursor_u32(&peek);
	struct bytes attr = cursor_bytes(&cursor, size ? size : ATTR_SIZE_SMALLEST);

	if (attr.size < ATTR_SIZE_SMALLEST)
		return record_malformed(record);
	TRY(events_add(&recording->events, attr, record->swap, &event));
	while (cursor_left(&cursor) >= sizeof(u64))
		TRY(events_add_id(&recording->events, event, cursor_u64(&cursor)));
	return NULL;
}

static struct error *define_build_id(struct recording *recording, const struct record *record)
{
	struct build_id_record entry;

	TRY(build_id_record_parse(record, &entry));
	return recording_add_build_id(recording, entry);
}

static struct error *keep(struct recording *recording, struct bytes bytes, struct bytes *kept)
{
	TRY_ALLOC(kept->data = arena_copy(&recording->arena, bytes.data, bytes.size));
	kept->size = bytes.size;
	return NULL;
}

static struct error *define_feature(struct recording *recording, struct cursor body)
{
	u64 feature = cursor_u64(&body);
	struct bytes contents = cursor_bytes(&body, cursor_left(&body));

	/* The list ends with an empty feature, one past the last that its writer knew. */
	if (feature >= FEATURE_COUNT ||
	    (!contents.size && feature != FEATURE_BRANCH_STACK && feature != FEATURE_STAT))
		return NULL;
	return keep(recording, contents, &recording->features[feature]);
}

static struct error *update_event(struct recording *recording, struct cursor body)
{
	u64 kind = cursor_u64(&body);
	u64 id = cursor_u64(&body);
	/* `perf stat` has this ID for all that it has not opened. */
	bool is_vague = !id && recording->events.list.count > 1;
	struct event *event = is_vague ? NULL : events_find(&recording->events, id);
	const char *name = cursor_string(&body);

	if (kind != UPDATE_NAME || !event || body.failed)
		return NULL;
	return events_rename(&recording->events, event, name);
}

static struct error *add_simpleperf_ids(struct recording *recording, struct cursor body)
{
	struct events *events = &recording->events;

	for (u64 count = cursor_u64(&body); count && !body.failed; count--) {
		u64 index = cursor_u64(&body);
		u64 id = cursor_u64(&body);

		if (!body.failed && index < events->list.count)
			TRY(events_add_id(events, events->list.items[index], id));
	}
	return NULL;
}

/* simpleperf stores a u32 size, then the bytes. */
static struct error *apply_simpleperf(struct recording *recording, u32 type, struct cursor body)
{
	if (type == RECORD_SIMPLEPERF_EVENT_ID)
		return add_simpleperf_ids(recording, body);

	struct bytes bytes = cursor_bytes(&body, cursor_u32(&body));

	if (type == RECORD_SIMPLEPERF_KERNEL_SYMBOL)
		return keep(recording, bytes, &recording->embedded_kallsyms);
	if (type == RECORD_SIMPLEPERF_TRACING_DATA || type == RECORD_TRACING_DATA)
		return keep(recording, bytes, &recording->features[FEATURE_TRACING_DATA]);
	return NULL;
}

/* simpleperf cuts a record that is too large for a header into the bodies of several. */
static struct error *apply_joined(struct recording *recording, struct buffer *pieces)
{
	struct cursor cursor = cursor_over(buffer_bytes(pieces), recording->swap);
	u32 type = cursor_u32(&cursor);

	TRY(buffer_check(pieces));
	cursor_skip(&cursor, sizeof(u32));
	pieces->size = 0;
	return apply_simpleperf(recording, type, cursor);
}

static struct error *apply(struct recording *recording, const struct record *record,
			   struct buffer *pieces)
{
	struct cursor body = record_body(record);

	switch (record->type) {
	case RECORD_ATTR:
	case RECORD_BUILD_ID:
		return definitions_apply_late(recording, record);
	case RECORD_FEATURE:
		return define_feature(recording, body);
	case RECORD_EVENT_TYPE:
		return features_name_by_config(recording, body);
	case RECORD_EVENT_UPDATE:
		return update_event(recording, body);
	case RECORD_STAT_CONFIG: /* perf's pipes of counts have no features */
		return keep(recording, (struct bytes){ record->data, 0 },
			    &recording->features[FEATURE_STAT]);
	case RECORD_AUXTRACE_INFO:
		recording->has_auxtrace = true;
		return NULL;
	case RECORD_TRACING_DATA:
		if (!record->payload_size)
			return apply_simpleperf(recording, record->type, body);
		return keep(recording, record_payload(record),
			    &recording->features[FEATURE_TRACING_DATA]);
	case RECORD_SIMPLEPERF_SPLIT:
		buffer_append(pieces, body.at, cursor_left(&body));
		return NULL;
	case RECORD_SIMPLEPERF_SPLIT_END:
		return apply_joined(recording, pieces);
	case RECORD_SIMPLEPERF_KERNEL_SYMBOL:
	case RECORD_SIMPLEPERF_EVENT_ID:
	case RECORD_SIMPLEPERF_TRACING_DATA:
		return apply_simpleperf(recording, record->type, body);
	default:
		return NULL;
	}
}

struct error *definitions_apply_late(struct recording *recording, const struct record *record)
{
	if (record->type == RECORD_ATTR)
		return define_event(recording, record);
	return record->type == RECORD_BUILD_ID ? define_build_id(recording, record) : NULL;
}

static bool ends_the_search(const struct recording *recording, const struct record *record)
{
	bool is_measured = record->type == RECORD_SAMPLE || record->type == RECORD_STAT;
	bool is_packed = record->type == RECORD_AUXTRACE || record_is_compressed(record);

	if (recording->seekable)
		return recording->form != RECORDING_PIPE &&
		       (is_measured || (is_packed && recording->producer != PRODUCER_SIMPLEPERF));
	if (recording->options.feed && record->type == RECORD_FINISHED_INIT)
		return true;
	return is_measured || is_packed || record->offset > LONGEST_LOOKAHEAD;
}

struct error *definitions_read(struct recording *recording)
{
	CLEANUP(buffer_deinit) struct buffer pieces = {};
	CLEANUP(stream_deinit) struct stream stream;

	stream_init(
		&stream, recording, 0,
		(struct stream_options){ .quiet = true, .no_expansion = true, .opening = true });
	for (;;) {
		struct record record;
		struct error *error = stream_next(&stream, &record);

		if (error && error->code != ERROR_CORRUPT)
			return error;
		/* Whoever reads the records meets the same damage, and reports it. */
		error_destroy(error);
		if (!record.data)
			return NULL;
		if (ends_the_search(recording, &record)) {
			if (!recording->seekable)
				recording->defined_up_to = record.offset;
			return NULL;
		}
		TRY(error_wrap(apply(recording, &record, &pieces), "%s", recording->path));
	}
}

struct error *definitions_read_rest(struct recording *recording)
{
	CLEANUP(stream_deinit) struct stream stream;
	struct record record;

	stream_init(&stream, recording, 0,
		    (struct stream_options){ .quiet = true, .no_expansion = true });
	do {
		struct error *error = stream_next(&stream, &record);

		if (error && error->code != ERROR_CORRUPT)
			return error;
		error_destroy(error);
		if (record.data && definitions_are_late(recording, &record))
			TRY(error_wrap(definitions_apply_late(recording, &record), "%s",
				       recording->path));
	} while (record.data);
	recording->defined_up_to = UINT64_MAX;
	return NULL;
}
