#include "views/browser/annotation_pages.h"

static const char *const help[] = {
	"Up Down, k j          move; also PgUp, PgDn, Space, Home, End, g, G",
	"< >                   scroll long lines sideways",
	"H                     go to the hottest instruction or line",
	"Tab, Shift-Tab        go to the next hottest, or to the one before",
	"/, n, N               search; find the next match, or the one before",
	"",
	"Enter, Right          follow a jump or a call; from a line, go to its instructions",
	"Left, Esc             come back",
	"v                     switch between instructions and the view by source",
	"s                     show or hide source text between the instructions",
	"o                     show addresses, or only the targets of jumps",
	"t                     show percentages, periods or samples",
	"p                     percentages of the function, or of all samples",
	"b                     percentages by period, or by samples",
	"",
	"?, h                  this help",
	"q                     leave this function",
};

void annotation_pages_init(struct annotation_pages *pages, struct screen *screen,
			   struct annotator *annotator, struct event_set events)
{
	*pages =
		(struct annotation_pages){ screen, annotator, events, annotator_lister(annotator) };
}

void annotation_pages_deinit(struct annotation_pages *pages)
{
	lister_deinit(&pages->lister);
	buffer_deinit(&pages->search);
	buffer_deinit(&pages->notice);
}

/* A row in the order of weights, in which equal ones go from the top. */
struct rank {
	u64 weight;
	size_t index;
};

static bool is_hotter(struct rank a, struct rank b)
{
	return a.weight != b.weight ? a.weight > b.weight : a.index < b.index;
}

/* Selects the row that comes next to `from` in that order. False if there is none. */
static bool select_next(const struct page *page, row_weigher *weigh, struct rank from, bool colder)
{
	struct rank best = {};

	for (size_t i = 0; i < page->count; i++) {
		struct rank row = { weigh(page->context, i), i };

		if (row.weight && (colder ? is_hotter(from, row) : is_hotter(row, from)) &&
		    (!best.weight || is_hotter(row, best) == colder))
			best = row;
	}
	if (best.weight)
		screen_select(page, best.index);
	return best.weight;
}

void select_hottest(const struct page *page, row_weigher *weigh)
{
	select_next(page, weigh, (struct rank){ UINT64_MAX }, true);
}

static void step_through_hottest(const struct page *page, row_weigher *weigh, bool colder)
{
	size_t selected = page->position->selected;

	if (page->count &&
	    !select_next(page, weigh, (struct rank){ weigh(page->context, selected), selected },
			 colder))
		select_next(page, weigh, (struct rank){ colder ? UINT64_MAX : 0 }, colder);
}

static void find_text(struct annotation_pages *pages, const struct page *page, bool forward)
{
	const char *wanted = buffer_terminate(&pages->search);
	CLEANUP(buffer_deinit) struct buffer text = {};

	for (size_t step = 1; *wanted && step <= page->count; step++) {
		size_t index = (page->position->selected + (forward ? step : page->count - step)) %
			       page->count;
		struct page_line line = { .text = text };

		line.text.size = 0;
		page->write(page->context, index, &line);
		text = line.text;
		if (strstr(buffer_terminate(&text), wanted)) {
			screen_select(page, index);
			return;
		}
	}
	buffer_string(&pages->notice, *wanted ? "Not found" : "/ begins a search");
}

static void ask_and_find(struct annotation_pages *pages, const struct page *page)
{
	pages->search.size = 0;
	if (screen_prompt(pages->screen, page, "Search: ", &pages->search))
		find_text(pages, page, true);
}

int show_annotation_page(struct annotation_pages *pages, struct page *page, row_weigher *weigh)
{
	struct annotate_options *options = &pages->annotator->options;
	int key;

	if (pages->notice.size)
		page->foot = buffer_terminate(&pages->notice);
	key = screen_show(pages->screen, page);
	pages->notice.size = 0;
	if (key == 'H')
		select_hottest(page, weigh);
	else if (key == '\t' || key == SCREEN_BACK_TAB)
		step_through_hottest(page, weigh, key == '\t');
	else if (key == '/')
		ask_and_find(pages, page);
	else if (key == 'n' || key == 'N')
		find_text(pages, page, key == 'n');
	else if (key == 't')
		options->figure = (options->figure + 1) % (SHOW_SAMPLES + 1);
	else if (key == 'p')
		options->global = !options->global;
	else if (key == 'b')
		options->hits = !options->hits;
	else if (key == '?' || key == 'h')
		screen_show_help(pages->screen, help, ARRAY_SIZE(help));
	else
		return key;
	return 0;
}

struct error *browse_subject(struct annotation_pages *pages, struct subject subject,
			     enum annotation_page page)
{
	while (page)
		TRY(page == PAGE_CODE ? show_code_page(pages, &subject, &page) :
					show_line_page(pages, &subject, &page));
	return NULL;
}
