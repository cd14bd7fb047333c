#include "views/output_stream.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/file.h"

#define GZIP_WRAPPER 16
#define GZIP_MEMORY_LEVEL 8

void output_stream_use_gzip(struct output_stream *stream)
{
	stream->gzip = calloc(1, sizeof(*stream->gzip));
	if (!stream->gzip ||
	    deflateInit2(stream->gzip, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + GZIP_WRAPPER,
			 GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK) {
		free(TAKE(stream->gzip));
		stream->failure = error_no_memory();
	}
}

static struct error *write_text(struct output_stream *stream, bool last)
{
	u8 packed[OUTPUT_STREAM_PIECE_SIZE];

	TRY(buffer_check(&stream->text));
	if (stream->sink.write)
		return stream->sink.write(stream->sink.context, buffer_bytes(&stream->text));
	if (!stream->gzip)
		return file_write(stream->fd, stream->path, stream->text.data, stream->text.size);
	stream->gzip->next_in = (const u8 *)stream->text.data;
	stream->gzip->avail_in = stream->text.size;
	do {
		stream->gzip->next_out = packed;
		stream->gzip->avail_out = sizeof(packed);
		deflate(stream->gzip, last ? Z_FINISH : Z_NO_FLUSH);
		TRY(file_write(stream->fd, stream->path, packed,
			       sizeof(packed) - stream->gzip->avail_out));
	} while (!stream->gzip->avail_out);
	return NULL;
}

void output_stream_flush(struct output_stream *stream)
{
	if (!stream->failure)
		stream->failure = write_text(stream, false);
	stream->text.size = 0;
}

void output_stream_append(struct output_stream *stream, struct bytes text)
{
	for (size_t done = 0; done < text.size; done += OUTPUT_STREAM_PIECE_SIZE) {
		buffer_append(&stream->text, text.data + done,
			      MIN(text.size - done, OUTPUT_STREAM_PIECE_SIZE));
		output_stream_drain(stream);
	}
}

struct error *output_stream_finish(struct output_stream *stream)
{
	if (!stream->failure)
		stream->failure = write_text(stream, true);
	if (stream->gzip)
		deflateEnd(stream->gzip);
	free(TAKE(stream->gzip));
	buffer_deinit(&stream->text);
	return TAKE(stream->failure);
}
