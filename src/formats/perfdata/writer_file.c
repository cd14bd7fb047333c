/* The file form: a header, the events, the records, and then the features. */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "formats/perfdata/writer_state.h"

#define SECTION_SIZE (2 * sizeof(u64))

static void compose_section(struct composer *out, struct writer_section section)
{
	compose_u64(out, section.offset);
	compose_u64(out, section.size);
}

/* Composes the IDs and then the attrs, for a place in the file that starts at `offset`. */
static void compose_attr_section(struct writer *writer, struct composer *out, u64 offset)
{
	writer->attr_size = ATTR_SIZE_SMALLEST;
	writer->attrs.offset = offset;
	vector_for_each(event, &writer->events) {
		writer->attr_size = MAX(writer->attr_size, raw_attr_needed_size(event->attr));
		writer->attrs.offset += event->id_count * sizeof(u64);
		compose_ids(out, event);
	}
	vector_for_each(event, &writer->events) {
		compose_attr(out, event->attr, writer->attr_size);
		compose_section(out,
				(struct writer_section){ offset, event->id_count * sizeof(u64) });
		offset += event->id_count * sizeof(u64);
	}
	writer->attrs.size = writer->events.count * (writer->attr_size + SECTION_SIZE);
	writer->events_written = writer->events.count;
}

/* Until the file is finished it claims no data and no features, which marks it as unfinished. */
static void compose_header(const struct writer *writer, struct composer *out, bool finished)
{
	compose_u64(out, FILE_MAGIC);
	compose_u64(out, FILE_HEADER_SIZE);
	compose_u64(out, writer->attr_size + SECTION_SIZE);
	compose_section(out, writer->attrs);
	compose_section(out, writer->data);
	compose_section(out, (struct writer_section){}); /* event types, long unused */
	for (size_t first = 0; first < FEATURE_COUNT; first += 64) {
		u64 present = 0;

		for (size_t bit = 0; finished && bit < 64; bit++)
			present |= writer->features[first + bit].data ? BIT(bit) : 0;
		compose_u64(out, present);
	}
}

struct error *writer_file_begin(struct writer *writer)
{
	CLEANUP(composer_deinit) struct composer attrs = { .swap = writer->options.swap };

	compose_attr_section(writer, &attrs, FILE_HEADER_SIZE);
	writer->data.offset = FILE_HEADER_SIZE + attrs.out.size;
	compose_header(writer, &writer->pending, false);
	return writer_take_records(writer, &attrs);
}

bool writer_can_discard_records(const struct writer *writer)
{
	struct stat status;

	return !writer->options.pipe && fstat(writer->file.fd, &status) == 0 &&
	       S_ISREG(status.st_mode);
}

struct error *writer_discard_records(struct writer *writer)
{
	off_t start = (off_t)writer->data.offset;

	TRY(writer_flush(writer));
	if (ftruncate(writer->file.fd, start) || lseek(writer->file.fd, start, SEEK_SET) < 0)
		return error_os(errno, "cannot write %s", writer->file.path);
	writer->flushed = start;
	return NULL;
}

static struct error *describe_auxtrace(struct writer *writer)
{
	CLEANUP(composer_deinit) struct composer index = { .swap = writer->options.swap };

	if (!writer->auxtrace_index.count && !writer->features[FEATURE_AUXTRACE].data)
		return NULL;
	compose_u64(&index, writer->auxtrace_index.count);
	vector_for_each(entry, &writer->auxtrace_index)
		compose_section(&index, *entry);
	return writer_take_feature(writer, FEATURE_AUXTRACE, &index);
}

static struct error *append_features(struct writer *writer)
{
	u64 offset = writer_position(writer);

	for (size_t i = 0; i < FEATURE_COUNT; i++)
		offset += writer->features[i].data ? SECTION_SIZE : 0;
	for (size_t i = 0; i < FEATURE_COUNT; i++) {
		if (writer->features[i].data)
			compose_section(
				&writer->pending,
				(struct writer_section){ offset, writer->features[i].size });
		offset += writer->features[i].size;
	}
	for (size_t i = 0; i < FEATURE_COUNT; i++)
		TRY(writer_append(writer, writer->features[i]));
	return NULL;
}

struct error *writer_file_finish(struct writer *writer)
{
	/* A size of zero would say that the file is unfinished. */
	if (writer_position(writer) == writer->data.offset)
		TRY(writer_write_round(writer));
	writer->data.size = writer_position(writer) - writer->data.offset;
	TRY(describe_auxtrace(writer));
	TRY(append_features(writer));
	if (writer->events_written != writer->events.count)
		compose_attr_section(writer, &writer->pending, writer_position(writer));
	TRY(writer_flush_pending(writer));

	CLEANUP(composer_deinit) struct composer header = { .swap = writer->options.swap };

	compose_header(writer, &header, true);
	TRY(composer_check(&header));
	if (lseek(writer->file.fd, 0, SEEK_SET) < 0)
		return error_os(errno, "cannot write %s", writer->file.path);
	return file_write(writer->file.fd, writer->file.path, header.out.data, header.out.size);
}
