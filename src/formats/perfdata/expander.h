/*
 * The records inside compressed records. The payloads of one file are a single zstd stream that is
 * never ended, and a record may span two of them.
 */
#pragma once

#include "formats/perfdata/record.h"
#include "formats/perfdata/window.h"

struct expander {
	struct window window; /* over the expanded bytes */
	struct ZSTD_DCtx_s *zstd;
	struct bytes input; /* what is left of the last payload */
	u64 offset;	    /* of the record that holds it */
	u64 open_block_at;  /* the record in which an incomplete zstd block begins; else 0 */
	u64 bytes_in, bytes_out;
};

void expander_init(struct expander *expander, struct chunk_pool *pool);
void expander_deinit(struct expander *expander);

/* The record must stay in place until the window has run dry. */
MUST_CHECK struct error *expander_feed(struct expander *expander, const struct record *record);
