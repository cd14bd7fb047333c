/* A listing as people read it: its instructions, with the source lines that they came from. */
#pragma once

#include "views/annotate/annotation.h"

enum row_kind {
	ROW_INSTRUCTION,
	ROW_SOURCE,   /* a line of text */
	ROW_PLACE,    /* a file and a line, where there is no text to show */
	ROW_CAVEAT,   /* what is wrong with the file; it comes once */
	ROW_FUNCTION, /* what follows was inlined from another function, or no longer is */
};

struct listing_row {
	enum row_kind kind;
	u32 instruction; /* the row's own, or the next */
	const struct source_file *file;
	u32 line;
};

typedef VECTOR(struct listing_row) listing_rows;

/* Follows the options `source` and `inlined`. */
MUST_CHECK struct error *listing_rows_make(const struct annotation *annotation, listing_rows *rows);

/* The text of any row but an instruction's. `number_width` is that of a line's number. */
void print_note_row(struct buffer *out, const struct annotation *annotation,
		    const struct listing_row *row, int number_width);
