/* The text of a table's cells and headings, and the widths of its columns. */
#pragma once

#include "views/report/report.h"

/* Sets table->widths. */
MUST_CHECK struct error *measure_columns(const struct report *report, struct report_table *table);

/* `column` is one of the layout's shown columns. */
size_t column_width(const struct report *report, const struct report_table *table,
		    const struct column *column);

/* These fill the column's width, but for some kinds of cell that are `last` on their line. */
void write_heading(const struct report *report, const struct report_table *table,
		   const struct column *column, struct buffer *out);
void write_cell(const struct report *report, const struct report_table *table,
		const struct column *column, const struct row *row, bool last, struct buffer *out);

/* Keeps the name that was written from `start` on from reading as two fields. */
void replace_separator(struct buffer *out, size_t start, const char *separator);

/* For a name in a call graph: changes it only if a spreadsheet would find a formula in it. */
void protect_label(struct buffer *out, size_t start, const char *separator);

/* The event, or the group with its members. */
void write_table_name(const struct report *report, const struct report_table *table,
		      struct buffer *out);

/* Of all members together. */
struct totals table_totals(const struct report *report, const struct report_table *table);
