/* A unit's line table. One thread decodes it; then any may search. All zeros is empty. */
#pragma once

#include "base/buffer.h"
#include "formats/dwarf/unit.h"

struct line_row {
	u64 address;
	u32 file, line;
};

/* Where in its line a row or a call stands. Zero is not known. */
struct line_part {
	u32 column, discriminator;
};

struct line_file {
	const char *name;
	u64 directory;
	const u8 *checksum;	    /* MD5; NULL if there is none */
	_Atomic(const char *) path; /* for the caller to remember */
};

struct line_table {
	VECTOR(const char *) directories; /* the first is that of the compilation */
	VECTOR(struct line_file) files;	  /* by the numbers that rows and entries use */
	VECTOR(struct line_row) rows;	  /* ascending within each sequence */
	/* Set before decoding, this keeps each row's part, and so several times as many rows. */
	bool has_parts;
	VECTOR(struct line_part) parts;
	address_ranges sequences; /* each value holds the first row and the count */
};

/* Keeps what comes before any damage. False when memory runs out. */
MUST_CHECK bool line_table_decode(struct line_table *table, const struct unit *unit);
void line_table_deinit(struct line_table *table);

const struct line_row *line_table_find(const struct line_table *table, u64 address);

/* The same, but from a row of line zero it goes back to the last with a line, if there is one. */
const struct line_row *line_table_find_numbered(const struct line_table *table, u64 address);

static inline struct line_part line_table_part(const struct line_table *table,
					       const struct line_row *row)
{
	return table->has_parts ? table->parts.items[row - table->rows.items] :
				  (struct line_part){};
}

/* Appends the full path of a file that has a name. */
void line_table_path(const struct line_table *table, const struct line_file *file,
		     struct buffer *path);
