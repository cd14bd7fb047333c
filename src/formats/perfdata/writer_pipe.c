/* The pipe form: events and features go out as records. */
#include "formats/perfdata/writer_state.h"

/* In a pipe, perf 6.1 takes this many bytes for the attr, whatever its size says. */
#define PIPE_ATTR_SIZE 128

void writer_pipe_send_event(struct writer *writer, const struct writer_event *event)
{
	struct composer *out = &writer->pending;
	size_t begun = compose_begin(out, RECORD_ATTR, 0);

	compose_attr(out, event->attr, MAX(raw_attr_needed_size(event->attr), PIPE_ATTR_SIZE));
	compose_ids(out, event);
	compose_end(out, begun);
}

static struct error *send_tracing_data(struct writer *writer, struct bytes contents)
{
	struct composer *out = &writer->pending;
	size_t begun = compose_begin(out, RECORD_TRACING_DATA, 0);
	size_t padded = align_up(contents.size, sizeof(u64));

	compose_u32(out, padded);
	compose_end(out, begun);
	TRY(writer_append(writer, contents));
	buffer_repeat(&out->out, '\0', padded - contents.size);
	return NULL;
}

/* Entries of the table are records but for their type, and their padding in some versions. */
static void send_build_ids(struct writer *writer, struct bytes contents)
{
	struct cursor table = cursor_over(contents, writer->options.swap);

	while (cursor_left(&table)) {
		cursor_skip(&table, sizeof(u32));

		u16 misc = cursor_u16(&table);
		struct bytes body =
			cursor_bytes(&table, (u64)cursor_u16(&table) - RECORD_HEADER_SIZE);

		if (table.failed)
			return;

		size_t begun = compose_begin(&writer->pending, RECORD_BUILD_ID, misc);

		buffer_append(&writer->pending.out, body.data, body.size);
		compose_end(&writer->pending, begun);
	}
}

static void send_feature_record(struct writer *writer, u64 feature, struct bytes contents)
{
	struct composer *out = &writer->pending;

	if (contents.size > PIPE_FEATURE_LIMIT)
		return;

	size_t begun = compose_begin(out, RECORD_FEATURE, 0);

	compose_u64(out, feature);
	buffer_append(&out->out, contents.data, contents.size);
	/* As perf's. AutoFDO and pprof refuse a feature that has bytes left over. */
	compose_end_unpadded(out, begun);
}

struct error *writer_pipe_send_feature(struct writer *writer, enum feature feature)
{
	struct bytes contents = writer->features[feature];

	if (!contents.data)
		return NULL;
	switch (feature) {
	case FEATURE_TRACING_DATA:
		return send_tracing_data(writer, contents);
	case FEATURE_BUILD_ID:
		send_build_ids(writer, contents);
		return NULL;
	/* These describe a file. */
	case FEATURE_AUXTRACE:
	case FEATURE_DIR_FORMAT:
	/* perf 6.1 gives up on a pipe with these, and later versions manage without. */
	case FEATURE_E_MACHINE:
	case FEATURE_CLN_SIZE:
		return NULL;
	default:
		send_feature_record(writer, feature, contents);
		return NULL;
	}
}

struct error *writer_pipe_begin(struct writer *writer)
{
	compose_u64(&writer->pending, FILE_MAGIC);
	compose_u64(&writer->pending, PIPE_HEADER_SIZE);
	vector_for_each(event, &writer->events)
		writer_pipe_send_event(writer, event);
	for (enum feature feature = FEATURE_HOSTNAME; feature < FEATURE_COUNT; feature++)
		TRY(writer_pipe_send_feature(writer, feature));
	/* perf ends them with a mark, but each version objects to the marks of the others. */
	TRY(writer_pipe_send_feature(writer, FEATURE_TRACING_DATA));
	return writer_pipe_send_feature(writer, FEATURE_BUILD_ID);
}
