/* A long output, passed on piece by piece. The first failure is kept, so a writer checks once. */
#pragma once

#include "base/buffer.h"

#define OUTLET_PIECE_SIZE (64 * KIB)

struct outlet {
	struct buffer text; /* append here */
	int fd;		    /* -1 keeps all the text */
	const char *path;
	struct z_stream_s *gzip;
	struct error *failure;
};

/* Compresses all that is written. Call it first. */
void outlet_use_gzip(struct outlet *outlet);

/* Writes the text out. */
void outlet_flush(struct outlet *outlet);

/* The same, if there is much of it. */
static inline void outlet_drain(struct outlet *outlet)
{
	if (outlet->text.size >= OUTLET_PIECE_SIZE && outlet->fd >= 0)
		outlet_flush(outlet);
}

/* Appends a long text, piece by piece. */
void outlet_append(struct outlet *outlet, struct bytes text);

/* Writes the rest and frees everything, but leaves `fd` open. */
MUST_CHECK struct error *outlet_finish(struct outlet *outlet);
