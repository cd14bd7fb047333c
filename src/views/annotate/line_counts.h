/*
 * The source lines of a function or of a file, with their counts. A line's total has every stack
 * that passes through it, once. Its self count has the samples that fell into its own code, or into
 * code that was inlined there and has no line among those chosen. One thread at a time.
 */
#pragma once

#include "views/annotate/annotate.h"

/* Whose lines to count. What is NULL does not narrow the choice. */
struct line_choice {
	const struct hot_function *within; /* its own lines, unless `function` names another */
	const char *function;		   /* wherever it was inlined, too */
	const char *file;		   /* a path, or its last parts */
};

/* A line with counts, or one of those around it. */
struct counted_line {
	const struct source_file *file;
	u32 number;
	struct count *self, *total; /* one for each event; NULL where nothing was counted */
};

struct line_counts {
	struct annotator *annotator;
	struct event_set events;
	VECTOR(struct counted_line) lines; /* by file and number */
	struct count *self, *total;	   /* of the whole choice, with code that has no line */
	struct arena arena;
};

/* It needs line_counts_deinit() even if it fails. */
MUST_CHECK struct error *line_counts_init(struct line_counts *counts, struct annotator *annotator,
					  struct line_choice choice, struct event_set events);
void line_counts_deinit(struct line_counts *counts);

/* Adds the lines that have text and lie at most `distance` from one with counts. */
MUST_CHECK struct error *line_counts_add_context(struct line_counts *counts, u32 distance);

/* Both kinds of count are shares of the choice's total, unless the options say global. */
double line_percent(const struct line_counts *counts, const struct count *row, size_t column);

/* Whether a function of this name was inlined at any of the hot function's hits. */
MUST_CHECK struct error *hot_function_inlines(const struct hot_function *function, const char *name,
					      bool *found);
