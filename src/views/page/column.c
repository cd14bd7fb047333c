#include "views/page/column.h"

#include <libdeflate.h>

static void append_base64(struct buffer *out, const u8 *bytes, size_t size)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t at = 0; at < size; at += 3) {
		size_t count = MIN(size - at, (size_t)3);
		u32 group = 0;

		for (size_t i = 0; i < count; i++)
			group |= (u32)bytes[at + i] << (16 - 8 * i);
		/* Browsers need no padding. */
		for (size_t i = 0; i <= count; i++)
			buffer_char(out, digits[group >> (18 - 6 * i) & 63]);
	}
}

static void free_compressor(struct libdeflate_compressor **compressor)
{
	libdeflate_free_compressor(*compressor);
}

struct error *json_column(struct json *json, const char *key, const struct buffer *column)
{
	const int fastest = 1;
	CLEANUP(free_compressor)
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(fastest);

	TRY(buffer_check(column));
	TRY_ALLOC(compressor);

	size_t room = libdeflate_zlib_compress_bound(compressor, column->size);
	AUTO_FREE u8 *packed = malloc(room);

	TRY_ALLOC(packed);

	size_t size = libdeflate_zlib_compress(compressor, column->data ?: "", column->size, packed,
					       room);

	json_literal(json, key, "\"");
	append_base64(&json->stream->text, packed, size);
	buffer_char(&json->stream->text, '"');
	return NULL;
}
