/* A long output, passed on piece by piece. The first failure is kept, so a writer checks once. */
#pragma once

#include "base/buffer.h"
#include "views/sink.h"

#define OUTPUT_STREAM_PIECE_SIZE (64 * KIB)

struct output_stream {
	struct buffer text; /* append here */
	struct sink sink;   /* if it is set, the text goes there and not to `fd` */
	int fd;
	const char *path;
	struct z_stream_s *gzip;
	struct error *failure;
};

/* Compresses all that is written. Call it first. */
void output_stream_use_gzip(struct output_stream *stream);

/* Writes the text out. */
void output_stream_flush(struct output_stream *stream);

/* The same, if there is much of it. */
static inline void output_stream_drain(struct output_stream *stream)
{
	if (stream->text.size >= OUTPUT_STREAM_PIECE_SIZE)
		output_stream_flush(stream);
}

/* Appends a long text, piece by piece. */
void output_stream_append(struct output_stream *stream, struct bytes text);

/* Writes the rest and frees everything, but leaves `fd` open. */
MUST_CHECK struct error *output_stream_finish(struct output_stream *stream);
