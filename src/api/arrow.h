/*
 * Exports a table through the Arrow C stream interface, as one batch of columns. A column either
 * borrows an array, or is built value by value. The consumer may keep each column for as long as it
 * likes, so all hold a reference to the table, and the table holds one to what it borrows from.
 */
#pragma once

#include <stdatomic.h>

#include "base/buffer.h"

/* These three are fixed by Arrow's specification. */
struct ArrowSchema {
	const char *format, *name, *metadata;
	s64 flags, n_children;
	struct ArrowSchema **children, *dictionary;
	void (*release)(struct ArrowSchema *schema);
	void *private_data;
};

struct ArrowArray {
	s64 length, null_count, offset, n_buffers, n_children;
	const void **buffers;
	struct ArrowArray **children, *dictionary;
	void (*release)(struct ArrowArray *array);
	void *private_data;
};

struct ArrowArrayStream {
	int (*get_schema)(struct ArrowArrayStream *stream, struct ArrowSchema *schema);
	int (*get_next)(struct ArrowArrayStream *stream, struct ArrowArray *array);
	const char *(*get_last_error)(struct ArrowArrayStream *stream);
	void (*release)(struct ArrowArrayStream *stream);
	void *private_data;
};

enum arrow_type {
	ARROW_S32,
	ARROW_U32,
	ARROW_U64,
	ARROW_STRING,
	ARROW_U32_LIST, /* only borrowed */
};

struct arrow_column {
	const char *name; /* static */
	enum arrow_type type;
	const void *borrowed;
	const u64 *borrowed_starts; /* of a list: one for each row, and the end */

	/* Of one that is built. */
	size_t count, null_count;
	struct buffer validity, starts, values;
};

/* Either appends a row. A NULL string is a null. */
void arrow_add_number(struct arrow_column *column, u64 number);
void arrow_add_string(struct arrow_column *column, const char *string);

#define ARROW_MOST_COLUMNS 12

struct arrow_table {
	size_t rows;
	struct arrow_column columns[ARROW_MOST_COLUMNS + 1]; /* they end with one without a name */
	void *lender;
	void (*release_lender)(void *lender);
	atomic_size_t references;
};

/* Takes over a table from calloc(), even if it fails. */
MUST_CHECK struct error *arrow_export(struct arrow_table *table, struct ArrowArrayStream *stream);
