/*
 * This folder shows where in a function the samples fell: at which instructions, and on which
 * lines.
 *
 * The model comes first, and knows nothing of any output:
 *
 *   hot_functions.h  cuts a profile into functions, each with the places where stacks touch it
 *   listing.h        a function's code, decoded, with its targets' names and its inline frames
 *   annotation.h     a listing with the counts of each instruction and branch
 *   line_counts.h    the lines of a function or a file, with their self and total counts
 *   rows.h           the order in which instructions, source lines and notes on inlining are read
 *
 * A profile for it must have been collected by address, and its session must still be open. Only
 * the hot functions last. The rest is made for one function at a time, by any thread, and dropped
 * when it has been shown, so memory does not follow the amount of code.
 *
 * The printers are print_full.c (--stdio), print_compact.c (--stdio2), print_lines.c (--by-source)
 * and print_json.c; print.c drives them. The browser's pages are in views/browser/.
 */
#pragma once

#include "views/annotate/hot_functions.h"
#include "views/source_files.h"

/* What stands for a count. */
enum figure_kind {
	SHOW_PERCENT,
	SHOW_PERIOD,
	SHOW_SAMPLES,
};

struct annotate_options {
	enum syntax syntax;
	enum figure_kind figure;
	bool global; /* percentages are of the event, and not of the function */
	bool hits;   /* and they are of samples, not of the period */
	bool source, inlined, raw_bytes, full_paths;
	bool line_summary, colours;
};

/* What all annotations of one profile share. Any thread may use it. */
struct annotator {
	struct annotate_options options;
	struct hot_functions functions;
	struct source_files sources;
};

void annotator_deinit(struct annotator *annotator);

/* For a thread that makes annotations. */
struct lister annotator_lister(const struct annotator *annotator);

/* `count` as a percentage: of `local`, or of all that `event` counted, as the options say. */
double annotator_percent(const struct annotator *annotator, struct count count, struct count local,
			 u32 event);

/* A period as a percentage of all that these events counted. */
double annotator_share(const struct annotator *annotator, struct event_set events,
		       struct count count);
