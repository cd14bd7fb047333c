/* The terminal as pages: a title, a heading, a list with a cursor, and a line at the foot. */
#pragma once

#include "base/buffer.h"

/* Any other key is its character. */
enum screen_key {
	SCREEN_CLOSED = -1, /* the terminal is gone */
	SCREEN_ENTER = '\n',
	SCREEN_ESCAPE = 27,
	SCREEN_LEFT = 256,
	SCREEN_RIGHT,
	SCREEN_BACK_TAB,
	SCREEN_TIMEOUT,
	SCREEN_OTHER,
};

struct cursor_position {
	size_t selected, top;
	size_t shift; /* columns scrolled off to the left */
};

struct page_line {
	struct buffer text;
	/* These bytes of the text take their colour from `percent`. */
	size_t heat_start, heat_end;
	double percent;
};

struct page {
	const char *title, *heading, *foot; /* `heading` may be NULL */
	const char *when_empty;
	size_t count;
	void (*write)(void *context, size_t index, struct page_line *line);
	void *context;
	struct cursor_position *position;
	int timeout_ms;	   /* 0: wait for a key however long it takes */
	bool hides_cursor; /* text to read, not to choose from */
};

struct screen;

MUST_CHECK struct error *screen_open(struct screen **screen);

/* Takes the variable's address, so that it can serve as a cleanup. */
void screen_close(struct screen **screen);

/* From now on the terminal counts as gone once `has_ended` says so. */
void screen_watch(struct screen *screen, bool (*has_ended)(void *context), void *context);

/* Shows the page and follows movements and resizing, until another key comes. */
int screen_show(struct screen *screen, const struct page *page);

/* Moves the cursor. A row that is out of sight comes to the middle. */
void screen_select(const struct page *page, size_t index);

/* A page of text, until any key but a movement comes. */
void screen_show_help(struct screen *screen, const char *const *lines, size_t count);

/* Lets the user edit `text` at the foot of the page. False if they gave up. */
bool screen_prompt(struct screen *screen, const struct page *page, const char *prompt,
		   struct buffer *text);
