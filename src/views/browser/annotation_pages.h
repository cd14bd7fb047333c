/*
 * The browser's pages of annotations: a function's instructions, and source lines with their
 * shares.
 */
#pragma once

#include "views/annotate/print.h"
#include "views/browser/screen.h"

/* What the pages share while the user moves between them. */
struct annotation_pages {
	struct screen *screen;
	struct annotator *annotator; /* the keys change its options */
	struct event_set events;
	struct lister lister;
	struct buffer search;
	struct buffer notice; /* shown once, at the foot */
	bool shows_addresses;
};

void annotation_pages_init(struct annotation_pages *pages, struct screen *screen,
			   struct annotator *annotator, struct event_set events);
void annotation_pages_deinit(struct annotation_pages *pages);

/* What a page is about. */
struct subject {
	struct code_range function; /* has no object for the lines of a whole file */
	const char *inlined;	    /* a function that was inlined into it; may be NULL */
	const char *file;
	/* Where to put the cursor, if not on the hottest. */
	const struct source_file *at_file;
	u32 at_line;
};

enum annotation_page {
	PAGE_NONE,
	PAGE_CODE,
	PAGE_LINES,
};

/* Returns when the user leaves. If there is nothing to show, it leaves a notice that says why. */
MUST_CHECK struct error *browse_subject(struct annotation_pages *pages, struct subject subject,
					enum annotation_page first);

/* code_page.c and line_page.c. They set the page to go on with, and may change the subject. */
MUST_CHECK struct error *show_code_page(struct annotation_pages *pages, struct subject *subject,
					enum annotation_page *next);
MUST_CHECK struct error *show_line_page(struct annotation_pages *pages, struct subject *subject,
					enum annotation_page *next);

/* How much a row counts for; the pages go from the heaviest to the next. */
typedef u64 row_weigher(const void *context, size_t index);

void select_hottest(const struct page *page, row_weigher *weigh);

/* Shows the page, and acts on the keys that both pages have. It returns any other, or else 0. */
int show_annotation_page(struct annotation_pages *pages, struct page *page, row_weigher *weigh);

static inline bool key_leaves(int key)
{
	return key == 'q' || key == SCREEN_CLOSED;
}

static inline bool key_goes_back(int key)
{
	return key == SCREEN_LEFT || key == SCREEN_ESCAPE;
}
