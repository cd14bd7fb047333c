/* What the three ways of printing a table have in common. */
#pragma once

#include "views/stat/layout.h"

struct stat_printer {
	const struct stat_layout *layout;
	const struct stat_table *table;
	struct buffer *out;
	bool has_cgroups;
	int unit_width;
};

/* One row in one place. */
struct stat_line {
	const struct stat_row *row;
	const struct stat_cell *cell;
	const char *missing; /* "<not counted>" or the like, or NULL */
	double value;	     /* in its unit */
	int decimals;
	const char *unit;
	double percent_running;
	double percent_error; /* of the mean of the runs; 0 for an interval, which stands alone */

	const char *label; /* of its metric, which is its unit and its name; NULL without one */
	double metric;
	int metric_decimals;
	bool is_first_metric; /* of several on one line */
};

struct stat_style {
	/* What comes before the lines, and after them. Either may be NULL. */
	void (*begin)(const struct stat_printer *printer);
	void (*end)(const struct stat_printer *printer);
	/* Begins a line with its time and place. */
	void (*begin_line)(const struct stat_printer *printer, size_t place, unsigned int counters);
	void (*count)(const struct stat_printer *printer, const struct stat_line *line);
	/* Where only metrics are shown, a line has all those of a place. */
	void (*metric)(const struct stat_printer *printer, const struct stat_line *line);
	const char *line_end;
};

extern const struct stat_style stat_text_style, stat_separated_style, stat_json_style;

struct place_form {
	const char *key;
	int width;
};

const struct place_form *stat_place_form(const struct stat_table *table);

static inline bool stat_counts_counters(const struct stat_table *table)
{
	return table->places.kind >= AGGREGATE_CORE;
}

/* Such as CPU3, S0-D0-C3 or bash-1234. */
void stat_print_place(const struct stat_table *table, size_t index, struct buffer *out);

/* Seconds, with nine decimals and at least `width` columns. */
void stat_print_time(u64 nanoseconds, int width, struct buffer *out);

void stat_print_label(const struct metric *metric, struct buffer *out);
