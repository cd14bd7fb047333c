#include "formats/perfdata/expander.h"

#include <zstd.h>
#include <zstd_errors.h>

#include "base/decompress.h"

/* What the decoder asks for between two blocks. Between two frames, it asks for nothing. */
#define BLOCK_HEADER_SIZE 3

static void note_progress(struct expander *expander, size_t awaited, bool has_expanded)
{
	if (!awaited || awaited == BLOCK_HEADER_SIZE)
		expander->open_block_at = 0;
	else if (has_expanded || !expander->open_block_at)
		expander->open_block_at = expander->offset;
}

static struct error *expand(struct window *window, u8 *data, size_t size, size_t *got)
{
	struct expander *expander = container_of(window, struct expander, window);
	ZSTD_inBuffer in = { .src = expander->input.data, .size = expander->input.size };
	ZSTD_outBuffer out = { .dst = data, .size = size };

	do {
		size_t result = ZSTD_decompressStream(expander->zstd, &out, &in);

		if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
			return error_no_memory();
		if (ZSTD_isError(result))
			return error_create(ERROR_CORRUPT,
					    "the compressed record at offset %#" PRIx64
					    " is damaged: %s",
					    expander->offset, ZSTD_getErrorName(result));
		if (in.pos || out.pos)
			note_progress(expander, result, out.pos);
	} while (!out.pos && in.pos < in.size);

	expander->input.data += in.pos;
	expander->input.size -= in.pos;
	expander->bytes_in += in.pos;
	expander->bytes_out += out.pos;
	*got = out.pos;
	if (expansion_is_bomb(expander->bytes_in, expander->bytes_out))
		return error_create(ERROR_LIMIT,
				    "the compressed records up to offset %#" PRIx64
				    " expand more than %d times",
				    expander->offset, EXPANSION_LIMIT);
	return NULL;
}

void expander_init(struct expander *expander, struct chunk_pool *pool)
{
	*expander = (struct expander){ .window = { .fill = expand, .pool = pool } };
}

void expander_deinit(struct expander *expander)
{
	window_deinit(&expander->window);
	ZSTD_freeDCtx(TAKE(expander->zstd));
}

struct error *expander_feed(struct expander *expander, const struct record *record)
{
	struct cursor cursor = record_body(record);
	u64 size = record->type == RECORD_COMPRESSED2 ? cursor_u64(&cursor) : cursor_left(&cursor);

	expander->input = cursor_bytes(&cursor, size);
	expander->offset = record->offset;
	if (cursor.failed)
		return record_malformed(record);
	if (!expander->zstd)
		TRY_ALLOC(expander->zstd = ZSTD_createDCtx());
	return NULL;
}
