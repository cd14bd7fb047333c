#include "views/outlet.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/file.h"

#define GZIP_WRAPPER 16
#define GZIP_MEMORY_LEVEL 8

void outlet_use_gzip(struct outlet *outlet)
{
	outlet->gzip = calloc(1, sizeof(*outlet->gzip));
	if (!outlet->gzip ||
	    deflateInit2(outlet->gzip, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + GZIP_WRAPPER,
			 GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK) {
		free(TAKE(outlet->gzip));
		outlet->failure = error_no_memory();
	}
}

static struct error *write_text(struct outlet *outlet, bool last)
{
	u8 packed[OUTLET_PIECE_SIZE];

	TRY(buffer_check(&outlet->text));
	if (!outlet->gzip)
		return file_write(outlet->fd, outlet->path, outlet->text.data, outlet->text.size);
	outlet->gzip->next_in = (const u8 *)outlet->text.data;
	outlet->gzip->avail_in = outlet->text.size;
	do {
		outlet->gzip->next_out = packed;
		outlet->gzip->avail_out = sizeof(packed);
		deflate(outlet->gzip, last ? Z_FINISH : Z_NO_FLUSH);
		TRY(file_write(outlet->fd, outlet->path, packed,
			       sizeof(packed) - outlet->gzip->avail_out));
	} while (!outlet->gzip->avail_out);
	return NULL;
}

void outlet_flush(struct outlet *outlet)
{
	if (!outlet->failure)
		outlet->failure = write_text(outlet, false);
	outlet->text.size = 0;
}

void outlet_append(struct outlet *outlet, struct bytes text)
{
	for (size_t done = 0; done < text.size; done += OUTLET_PIECE_SIZE) {
		buffer_append(&outlet->text, text.data + done,
			      MIN(text.size - done, OUTLET_PIECE_SIZE));
		outlet_drain(outlet);
	}
}

struct error *outlet_finish(struct outlet *outlet)
{
	if (!outlet->failure)
		outlet->failure = write_text(outlet, true);
	if (outlet->gzip)
		deflateEnd(outlet->gzip);
	free(TAKE(outlet->gzip));
	buffer_deinit(&outlet->text);
	return TAKE(outlet->failure);
}
