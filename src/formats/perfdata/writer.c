#include "formats/perfdata/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

#include "base/file.h"
#include "formats/perfdata/writer_state.h"

#define OUTPUT_MODE 0600
#define FLUSH_SIZE (256 * KIB)
/* Larger writes skip the buffer. */
#define DIRECT_SIZE (64 * KIB)

/*
 * perf fails on a compressed record that yields no output, so each is a whole flush of a piece that
 * fits even if it does not shrink.
 */
#define COMPRESSED_PIECE_SIZE (60 * KIB)
#define EXPANSION_BUFFER_SIZE (128 * KIB)
#define COMPRESSION_ZSTD 1

/*
 * An empty file that is already there is written in place, and so keeps its owner. That is how
 * hotspot gets to read what it records as root.
 */
static struct error *reuse_empty_file(struct output_file *file, const char *path)
{
	struct stat status;

	if (strcmp(path, "-") == 0 || lstat(path, &status) < 0 || !S_ISREG(status.st_mode))
		return NULL;

	AUTO_CLOSE int fd = open(path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0 || fstat(fd, &status) < 0 || status.st_size || status.st_nlink != 1 ||
	    fchmod(fd, OUTPUT_MODE) < 0)
		return NULL;
	TRY_ALLOC(file->path = strdup(path));
	file->direct = true;
	file->fd = file_take(&fd);
	return NULL;
}

static struct error *open_output(struct writer *writer, const char *path)
{
	if (writer->options.grows)
		TRY(reuse_empty_file(&writer->file, path));
	if (!writer->file.path)
		TRY(output_file_open(&writer->file, path, OUTPUT_MODE));
	if (strcmp(path, "-") == 0 || !output_file_can_rewind(&writer->file))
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

struct writer_totals writer_totals(const struct writer *writer)
{
	return (struct writer_totals){ writer_position(writer), writer->before_compression,
				       writer->after_compression };
}

static struct error *write_out(struct writer *writer, struct bytes bytes)
{
	TRY(file_write(writer->file.fd, writer->file.path, bytes.data, bytes.size));
	writer->flushed += bytes.size;
	return NULL;
}

struct error *writer_flush_pending(struct writer *writer)
{
	TRY(composer_check(&writer->pending));

	struct bytes bytes = buffer_bytes(&writer->pending.out);

	writer->pending.out.size = 0;
	return write_out(writer, bytes);
}

struct error *writer_append(struct writer *writer, struct bytes bytes)
{
	if (bytes.size >= DIRECT_SIZE) {
		TRY(writer_flush_pending(writer));
		return write_out(writer, bytes);
	}
	buffer_append(&writer->pending.out, bytes.data, bytes.size);
	return writer->pending.out.size >= FLUSH_SIZE ? writer_flush_pending(writer) : NULL;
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
	return writer_append(writer, (struct bytes){ payload, out.pos });
}

struct error *writer_write(struct writer *writer, struct bytes records)
{
	if (!writer->compressor)
		return writer_append(writer, records);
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
	return writer_append(writer, records);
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
		TRY_ALLOC(vector_push(
			&writer->auxtrace_index,
			(struct writer_section){ writer_position(writer), record.size }));
	return writer_append(writer, record);
}

struct error *writer_flush(struct writer *writer)
{
	TRY(compress_piece(writer));
	return writer_flush_pending(writer);
}

struct error *writer_copy_records(struct writer *writer, int fd, const char *path, u64 offset,
				  u64 size)
{
	TRY(writer_flush(writer));
	writer->flushed += size;
	return file_copy(fd, path, offset, size, writer->file.fd, writer->file.path);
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
		writer_pipe_send_event(writer, &copy);
	}
	return NULL;
}

struct error *writer_set_feature(struct writer *writer, enum feature feature, struct bytes contents)
{
	TRY_ALLOC(contents.data = arena_copy(&writer->arena, contents.data, contents.size));
	writer->features[feature] = contents;
	if (!writer->begun || !writer->options.pipe)
		return NULL;
	TRY(compress_piece(writer));
	return writer_pipe_send_feature(writer, feature);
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

/* Gives the file its name, now that it starts with a header, and goes on writing to it. */
static struct error *reveal(struct writer *writer)
{
	int fd = fcntl(writer->file.fd, F_DUPFD_CLOEXEC, 0);

	if (fd < 0)
		return error_os(errno, "cannot write %s", writer->file.path);

	struct error *error = output_file_commit(&writer->file);

	file_close(&writer->file.fd);
	writer->file.fd = fd;
	writer->file.direct = !error;
	return error;
}

struct error *writer_begin(struct writer *writer)
{
	TRY(describe_compression(writer));
	if (!writer->options.bare)
		TRY(writer->options.pipe ? writer_pipe_begin(writer) : writer_file_begin(writer));
	writer->begun = true;
	TRY(writer_flush_pending(writer));
	return writer->options.grows && !writer->file.direct ? reveal(writer) : NULL;
}

struct error *writer_cut_back(struct writer *writer, u64 offset)
{
	struct stat status;

	/* The write that failed may have got part of the way. */
	if (fstat(writer->file.fd, &status) < 0 || offset > (u64)status.st_size)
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
	if (!writer->options.pipe && !writer->options.bare) {
		TRY(describe_compression(writer));
		TRY(writer_file_finish(writer));
	}
	return output_file_commit(&writer->file);
}
