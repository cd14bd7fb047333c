/* A long output, passed on piece by piece. The first failure is kept, so a writer checks once. */
#pragma once

#include "base/buffer.h"

struct outlet {
	struct buffer text; /* append here */
	int fd;
	const char *path;
	struct z_stream_s *gzip;
	struct error *failure;
};

/* Compresses all that is written. Call it first. */
void outlet_use_gzip(struct outlet *outlet);

/* Writes the text out if there is much of it. */
void outlet_drain(struct outlet *outlet);

/* Writes the rest and frees everything, but leaves `fd` open. */
MUST_CHECK struct error *outlet_finish(struct outlet *outlet);
