#include "base/decompress.h"

#define ZLIB_CONST
#include <libdeflate.h>
#include <limits.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#define OUTPUT_STEP (64 * KIB)
#define LARGEST_RATIO 1032 /* that of deflate */
#define SMALLEST_LIMIT (16 * MIB)
#define XZ_MEMORY_LIMIT (256 * MIB)
#define ZLIB_OR_GZIP_WINDOW (MAX_WBITS + 32)

enum progress {
	PROGRESS_MORE,
	PROGRESS_DONE,
	PROGRESS_FAILED
};

/* Consumes from `input` and appends to the free room of `output`. */
typedef enum progress step_function(void *stream, struct bytes *input, struct buffer *output);

static size_t room_of(const struct buffer *output)
{
	return MIN(output->capacity - output->size - 1, UINT_MAX);
}

static void advance(struct bytes *input, size_t used, struct buffer *output, size_t made)
{
	input->data += used;
	input->size -= used;
	output->size += made;
}

static enum progress step_xz(void *state, struct bytes *input, struct buffer *output)
{
	lzma_stream *stream = state;

	stream->next_in = input->data;
	stream->avail_in = input->size;
	stream->next_out = (u8 *)output->data + output->size;
	stream->avail_out = room_of(output);

	lzma_ret result = lzma_code(stream, LZMA_RUN);

	advance(input, input->size - stream->avail_in, output, room_of(output) - stream->avail_out);
	if (result == LZMA_STREAM_END)
		return PROGRESS_DONE;
	return result == LZMA_OK ? PROGRESS_MORE : PROGRESS_FAILED;
}

static enum progress step_zstd(void *stream, struct bytes *input, struct buffer *output)
{
	ZSTD_inBuffer from = { input->data, input->size, 0 };
	ZSTD_outBuffer to = { output->data + output->size, room_of(output), 0 };
	size_t result = ZSTD_decompressStream(stream, &to, &from);

	advance(input, from.pos, output, to.pos);
	if (ZSTD_isError(result))
		return PROGRESS_FAILED;
	return result || compression_detect(*input) == COMPRESSION_ZSTD ? PROGRESS_MORE :
									  PROGRESS_DONE;
}

static enum progress step_zlib(void *state, struct bytes *input, struct buffer *output)
{
	z_stream *stream = state;

	stream->next_in = input->data;
	stream->avail_in = MIN(input->size, UINT_MAX);
	stream->next_out = (u8 *)output->data + output->size;
	stream->avail_out = room_of(output);

	int result = inflate(stream, Z_NO_FLUSH);

	advance(input, stream->next_in - input->data, output, room_of(output) - stream->avail_out);
	if (result == Z_STREAM_END)
		return PROGRESS_DONE;
	return result == Z_OK ? PROGRESS_MORE : PROGRESS_FAILED;
}

static struct error *run(step_function *step, void *stream, struct bytes input, u64 limit,
			 struct buffer *output)
{
	size_t start = output->size;

	for (;;) {
		size_t input_before = input.size, output_before = output->size;

		TRY_ALLOC(buffer_reserve(output, OUTPUT_STEP));

		enum progress progress = step(stream, &input, output);
		bool stuck = input.size == input_before && output->size == output_before;

		if (output->size - start > limit)
			return error_create(ERROR_LIMIT,
					    "expands to more than the limit of %" PRIu64 " bytes",
					    limit);
		if (progress == PROGRESS_DONE)
			return NULL;
		if (progress == PROGRESS_FAILED || stuck)
			return error_create(ERROR_CORRUPT, "the compressed data is damaged or cut");
	}
}

struct error *decompress(enum compression compression, struct bytes input, u64 limit,
			 struct buffer *output)
{
	struct error *error;

	if (compression == COMPRESSION_XZ) {
		lzma_stream stream = LZMA_STREAM_INIT;

		TRY_ALLOC(lzma_stream_decoder(&stream, XZ_MEMORY_LIMIT, 0) == LZMA_OK);
		error = run(step_xz, &stream, input, limit, output);
		lzma_end(&stream);
	} else if (compression == COMPRESSION_ZSTD) {
		ZSTD_DStream *stream = ZSTD_createDStream();

		TRY_ALLOC(stream);
		error = run(step_zstd, stream, input, limit, output);
		ZSTD_freeDStream(stream);
	} else {
		z_stream stream = {};

		TRY_ALLOC(inflateInit2(&stream, ZLIB_OR_GZIP_WINDOW) == Z_OK);
		error = run(step_zlib, &stream, input, limit, output);
		inflateEnd(&stream);
	}
	return error;
}

bool decompress_exact(enum compression compression, struct bytes input, void *output, size_t size)
{
	if (compression == COMPRESSION_ZSTD)
		return ZSTD_decompress(output, size, input.data, input.size) == size;

	/* libdeflate cannot stream, but is more than twice as fast as zlib. */
	struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
	bool done = inflater && libdeflate_zlib_decompress(inflater, input.data, input.size, output,
							   size, NULL) == LIBDEFLATE_SUCCESS;

	libdeflate_free_decompressor(inflater);
	return done;
}

static bool has_magic(struct bytes start, const char *magic)
{
	return start.size >= strlen(magic) && !memcmp(start.data, magic, strlen(magic));
}

enum compression compression_detect(struct bytes start)
{
	if (has_magic(start, "\3757zXZ"))
		return COMPRESSION_XZ;
	if (has_magic(start, "\x28\xb5\x2f\xfd"))
		return COMPRESSION_ZSTD;
	return has_magic(start, "\x1f\x8b\x08") ? COMPRESSION_GZIP : COMPRESSION_NONE;
}

u64 decompress_limit(u64 input_size)
{
	return MIN(SMALLEST_LIMIT + MIN(input_size, 4 * GIB) * LARGEST_RATIO, SIZE_MAX / 2);
}
