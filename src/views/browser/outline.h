/* The lines that the browser shows for one table: its rows, and what is unfolded under them. */
#pragma once

#include "views/browser/screen.h"
#include "views/report/call_tree.h"
#include "views/report/report.h"

/* The callers or the callees of one row. */
struct relatives {
	struct paths paths;
	struct call_tree tree;
};

struct outline_entry {
	const struct row *row; /* itself, or the one that it is under */
	/* In a struct relatives, which the entry of its root owns. NULL for a row. */
	struct call_tree *tree;
	u32 node;
	u32 depth;
	u32 indent; /* less than the depth under a series of calls without a fork */
	bool open;
};

/* All zeros is empty. */
struct outline {
	const struct report *report;
	const struct report_table *table;
	VECTOR(struct outline_entry) entries;
};

/* Shows just the top rows. */
MUST_CHECK struct error *outline_reset(struct outline *outline, const struct report *report,
				       const struct report_table *table);
void outline_deinit(struct outline *outline);

/* One level; or, if `deeply`, all below that passes the call graph's threshold. */
MUST_CHECK struct error *outline_open(struct outline *outline, size_t index, bool deeply);
void outline_close(struct outline *outline, size_t index);

/* The entry that this one is under; for a top row, itself. */
size_t outline_parent(const struct outline *outline, size_t index);

/* The frame that an entry stands for: a call's, or else its row's first. */
const struct report_frame *entry_frame(const struct outline_entry *entry);

void outline_write_heading(const struct outline *outline, struct buffer *out);

/* For struct page, with the outline as the context. */
void outline_write(void *context, size_t index, struct page_line *line);
