#include "perfdata/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

#include "base/file.h"
#include "base/output_file.h"

#define OUTPUT_MODE 0600
#define FLUSH_SIZE (256 * KIB)
/* Larger writes skip the buffer. */
#define DIRECT_SIZE (64 * KIB)
#define SECTION_SIZE (2 * sizeof(u64))

/* In a pipe, perf 6.1 takes this many bytes for the attr, whatever its size says. */
#define PIPE_ATTR_SIZE 128

/*
 * perf fails on a compressed record that yields no output, so each is a whole flush of a piece that
 * fits even if it does not shrink.
 */
#define COMPRESSED_PIECE_SIZE (60 * KIB)
#define EXPANSION_BUFFER_SIZE (128 * KIB)
#define COMPRESSION_ZSTD 1

struct writer_event {
	struct bytes attr;
	const u64 *ids;
	size_t id_count;
};

struct section {
	u64 offset, size;
};

struct writer {
	struct writer_options options;
	struct output_file file;
	struct composer pending;
	u64 flushed;
	bool begun;

	VECTOR(struct writer_event) events;
	size_t events_written, attr_size;
	struct section attrs, data;
	struct bytes features[FEATURE_COUNT];
	VECTOR(struct section) auxtrace_index;

	ZSTD_CCtx *compressor;
	struct buffer piece; /* waiting to be compressed */
	u64 before_compression, after_compression;
	struct arena arena;
};

static struct error *open_output(struct writer *writer, const char *path)
{
	TRY(output_file_open(&writer->file, path, OUTPUT_MODE));
	if (strcmp(path, "-") == 0 || lseek(writer->file.fd, 0, SEEK_CUR) < 0)
		writer->options.pipe = true;
	return NULL;
}

static struct error *create_compressor(struct writer *writer)
{
	TRY_ALLOC(writer->compressor = ZSTD_createCCtx());
	ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel,
			       writer->options.compression_level);
	return NULL;
}

struct error *writer_open(const char *path, struct writer_options options, struct writer **result)
{
	struct writer *writer = calloc(1, sizeof(*writer));

	TRY_ALLOC(writer);
	writer->options = options;
	writer->pending.swap = options.swap;

	struct error *error = open_output(writer, path);

	if (!error && options.compression_level)
		error = create_compressor(writer);
	if (error)
		writer_close(TAKE(writer));
	*result = writer;
	return error;
}

void writer_close(struct writer *writer)
{
	if (!writer)
		return;
	output_file_deinit(&writer->file);
	composer_deinit(&writer->pending);
	vector_deinit(&writer->events);
	vector_deinit(&writer->auxtrace_index);
	ZSTD_freeCCtx(writer->compressor);
	buffer_deinit(&writer->piece);
	arena_deinit(&writer->arena);
	free(writer);
}

bool writer_is_pipe(const struct writer *writer)
{
	return writer->options.pipe;
}

static u64 position(const struct writer *writer)
{
	return writer->flushed + writer->pending.out.size;
}

struct writer_totals writer_totals(const struct writer *writer)
{
	return (struct writer_totals){ position(writer), writer->before_compression,
				       writer->after_compression };
}

static struct error *write_out(struct writer *writer, struct bytes bytes)
{
	TRY(file_write(writer->file.fd, writer->file.path, bytes.data, bytes.size));
	writer->flushed += bytes.size;
	return NULL;
}

static struct error *flush_pending(struct writer *writer)
{
	TRY(composer_check(&writer->pending));

	struct bytes bytes = buffer_bytes(&writer->pending.out);

	writer->pending.out.size = 0;
	return write_out(writer, bytes);
}

static struct error *append(struct writer *writer, struct bytes bytes)
{
	if (bytes.size >= DIRECT_SIZE) {
		TRY(flush_pending(writer));
		return write_out(writer, bytes);
	}
	buffer_append(&writer->pending.out, bytes.data, bytes.size);
	return writer->pending.out.size >= FLUSH_SIZE ? flush_pending(writer) : NULL;
}

static struct error *compress_piece(struct writer *writer)
{
	if (!writer->piece.size)
		return NULL;

	u8 payload[RECORD_MAX_SIZE - RECORD_HEADER_SIZE];
	ZSTD_inBuffer in = { writer->piece.data, writer->piece.size, 0 };
	ZSTD_outBuffer out = { payload, sizeof(payload), 0 };
	size_t left = ZSTD_compressStream2(writer->compressor, &out, &in, ZSTD_e_flush);

	if (left)
		return error_create(ERROR_LIMIT, "%s: cannot compress: %s", writer->file.path,
				    ZSTD_getErrorName(left));
	writer->before_compression += in.size;
	writer->after_compression += RECORD_HEADER_SIZE + out.pos;
	writer->piece.size = 0;
	/* This record takes no padding, which would become part of the stream. */
	compose_u32(&writer->pending, RECORD_COMPRESSED);
	compose_u16(&writer->pending, 0);
	compose_u16(&writer->pending, RECORD_HEADER_SIZE + out.pos);
	return append(writer, (struct bytes){ payload, out.pos });
}

struct error *writer_write(struct writer *writer, struct bytes records)
{
	if (!writer->compressor)
		return append(writer, records);
	for (size_t done = 0; done < records.size;) {
		size_t size = MIN(records.size - done, COMPRESSED_PIECE_SIZE - writer->piece.size);

		buffer_append(&writer->piece, records.data + done, size);
		TRY(buffer_check(&writer->piece));
		done += size;
		if (writer->piece.size == COMPRESSED_PIECE_SIZE)
			TRY(compress_piece(writer));
	}
	return NULL;
}

struct error *writer_write_plain(struct writer *writer, struct bytes records)
{
	TRY(compress_piece(writer));
	return append(writer, records);
}

struct error *writer_take_records(struct writer *writer, struct composer *records)
{
	TRY(composer_check(records));
	TRY(writer_write_plain(writer, buffer_bytes(&records->out)));
	records->out.size = 0;
	return NULL;
}

struct error *writer_write_round(struct writer *writer)
{
	TRY(compress_piece(writer));
	compose_end(&writer->pending, compose_begin(&writer->pending, RECORD_FINISHED_ROUND, 0));
	return NULL;
}

struct error *writer_write_auxtrace(struct writer *writer, struct bytes record)
{
	TRY(compress_piece(writer));
	if (!writer->options.pipe)
		TRY_ALLOC(vector_push(&writer->auxtrace_index,
				      (struct section){ position(writer), record.size }));
	return append(writer, record);
}

struct error *writer_flush(struct writer *writer)
{
	TRY(compress_piece(writer));
	return flush_pending(writer);
}

struct error *writer_copy_records(struct writer *writer, int fd, const char *path, u64 offset,
				  u64 size)
{
	TRY(writer_flush(writer));
	writer->flushed += size;
	return file_copy(fd, path, offset, size, writer->file.fd, writer->file.path);
}

static void compose_ids(struct composer *out, const struct writer_event *event)
{
	for (size_t i = 0; i < event->id_count; i++)
		compose_u64(out, event->ids[i]);
}

static void send_event(struct writer *writer, const struct writer_event *event)
{
	struct composer *out = &writer->pending;
	size_t begun = compose_begin(out, RECORD_ATTR, 0);

	compose_attr(out, event->attr, MAX(raw_attr_needed_size(event->attr), PIPE_ATTR_SIZE));
	compose_ids(out, event);
	compose_end(out, begun);
}

struct error *writer_add_event(struct writer *writer, const struct event *event)
{
	struct writer_event copy = {
		.attr = { arena_copy(&writer->arena, event->raw_attr.data, event->raw_attr.size),
			  event->raw_attr.size },
		.ids = arena_copy(&writer->arena, event->ids.items, event->ids.count * sizeof(u64)),
		.id_count = event->ids.count,
	};

	TRY_ALLOC(copy.attr.data && copy.ids && vector_push(&writer->events, copy));
	if (writer->begun && writer->options.pipe) {
		TRY(compress_piece(writer));
		send_event(writer, &copy);
	}
	return NULL;
}

static struct error *send_tracing_data(struct writer *writer, struct bytes contents)
{
	struct composer *out = &writer->pending;
	size_t begun = compose_begin(out, RECORD_TRACING_DATA, 0);
	size_t padded = align_up(contents.size, sizeof(u64));

	compose_u32(out, padded);
	compose_end(out, begun);
	TRY(append(writer, contents));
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
	compose_end(out, begun);
}

static struct error *send_feature(struct writer *writer, enum feature feature)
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

struct error *writer_set_feature(struct writer *writer, enum feature feature, struct bytes contents)
{
	TRY_ALLOC(contents.data = arena_copy(&writer->arena, contents.data, contents.size));
	writer->features[feature] = contents;
	if (!writer->begun || !writer->options.pipe)
		return NULL;
	TRY(compress_piece(writer));
	return send_feature(writer, feature);
}

struct error *writer_take_feature(struct writer *writer, enum feature feature,
				  struct composer *contents)
{
	TRY(composer_check(contents));
	TRY(writer_set_feature(writer, feature, buffer_bytes(&contents->out)));
	contents->out.size = 0;
	return NULL;
}

static struct error *describe_compression(struct writer *writer)
{
	CLEANUP(composer_deinit) struct composer contents = { .swap = writer->options.swap };
	u64 after = writer->after_compression;

	if (!writer->compressor)
		return NULL;
	compose_u32(&contents, 0); /* version */
	compose_u32(&contents, COMPRESSION_ZSTD);
	compose_u32(&contents, writer->options.compression_level);
	compose_u32(&contents, after ? (writer->before_compression + after / 2) / after : 1);
	compose_u32(&contents, EXPANSION_BUFFER_SIZE);
	return writer_take_feature(writer, FEATURE_COMPRESSED, &contents);
}

static struct error *begin_pipe(struct writer *writer)
{
	compose_u64(&writer->pending, FILE_MAGIC);
	compose_u64(&writer->pending, PIPE_HEADER_SIZE);
	vector_for_each(event, &writer->events)
		send_event(writer, event);
	TRY(describe_compression(writer));
	for (enum feature feature = FEATURE_HOSTNAME; feature < FEATURE_COUNT; feature++)
		TRY(send_feature(writer, feature));
	/* perf ends them with a mark, but each version objects to the marks of the others. */
	TRY(send_feature(writer, FEATURE_TRACING_DATA));
	return send_feature(writer, FEATURE_BUILD_ID);
}

static void compose_section(struct composer *out, struct section section)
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
		compose_section(out, (struct section){ offset, event->id_count * sizeof(u64) });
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
	compose_section(out, (struct section){}); /* event types, long unused */
	for (size_t first = 0; first < FEATURE_COUNT; first += 64) {
		u64 present = 0;

		for (size_t bit = 0; finished && bit < 64; bit++)
			present |= writer->features[first + bit].data ? BIT(bit) : 0;
		compose_u64(out, present);
	}
}

static struct error *begin_file(struct writer *writer)
{
	CLEANUP(composer_deinit) struct composer attrs = { .swap = writer->options.swap };

	compose_attr_section(writer, &attrs, FILE_HEADER_SIZE);
	writer->data.offset = FILE_HEADER_SIZE + attrs.out.size;
	compose_header(writer, &writer->pending, false);
	return writer_take_records(writer, &attrs);
}

/* Gives the file its name, now that it starts with a header, and goes on writing to it. */
static struct error *reveal(struct writer *writer)
{
	AUTO_CLOSE int fd = fcntl(writer->file.fd, F_DUPFD_CLOEXEC, 0);

	if (fd < 0)
		return error_os(errno, "cannot write %s", writer->file.path);
	TRY(output_file_commit(&writer->file));
	writer->file.direct = true;
	writer->file.fd = fd;
	fd = -1;
	return NULL;
}

struct error *writer_begin(struct writer *writer)
{
	TRY(writer->options.pipe ? begin_pipe(writer) : begin_file(writer));
	writer->begun = true;
	TRY(flush_pending(writer));
	return writer->options.grows && !writer->file.direct ? reveal(writer) : NULL;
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
	u64 offset = position(writer);

	for (size_t i = 0; i < FEATURE_COUNT; i++)
		offset += writer->features[i].data ? SECTION_SIZE : 0;
	for (size_t i = 0; i < FEATURE_COUNT; i++) {
		if (writer->features[i].data)
			compose_section(&writer->pending,
					(struct section){ offset, writer->features[i].size });
		offset += writer->features[i].size;
	}
	for (size_t i = 0; i < FEATURE_COUNT; i++)
		TRY(append(writer, writer->features[i]));
	return NULL;
}

static struct error *finish_file(struct writer *writer)
{
	/* A size of zero would say that the file is unfinished. */
	if (position(writer) == writer->data.offset)
		TRY(writer_write_round(writer));
	writer->data.size = position(writer) - writer->data.offset;
	TRY(describe_compression(writer));
	TRY(describe_auxtrace(writer));
	TRY(append_features(writer));
	if (writer->events_written != writer->events.count)
		compose_attr_section(writer, &writer->pending, position(writer));
	TRY(flush_pending(writer));

	CLEANUP(composer_deinit) struct composer header = { .swap = writer->options.swap };

	compose_header(writer, &header, true);
	TRY(composer_check(&header));
	if (lseek(writer->file.fd, 0, SEEK_SET) < 0)
		return error_os(errno, "cannot write %s", writer->file.path);
	return file_write(writer->file.fd, writer->file.path, header.out.data, header.out.size);
}

struct error *writer_cut_back(struct writer *writer, u64 offset)
{
	if (offset > writer->flushed)
		return error_create(ERROR_LIMIT, "%s is shorter than that", writer->file.path);
	if (ftruncate(writer->file.fd, offset) < 0 || lseek(writer->file.fd, offset, SEEK_SET) < 0)
		return error_os(errno, "cannot write %s", writer->file.path);
	writer->flushed = offset;
	writer->pending.out.size = writer->piece.size = 0;
	while (writer->auxtrace_index.count &&
	       vector_last(&writer->auxtrace_index)->offset >= offset)
		writer->auxtrace_index.count--;
	return NULL;
}

struct error *writer_finish(struct writer *writer)
{
	TRY(writer_flush(writer));
	if (!writer->options.pipe)
		TRY(finish_file(writer));
	return output_file_commit(&writer->file);
}
