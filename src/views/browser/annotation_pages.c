#include "views/browser/annotation_pages.h"

#include "views/annotate/text.h"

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

/* The list of functions. */
struct chooser {
	struct annotation_pages pages;
	const struct annotate_request *request;
	size_t table;
	ranked_functions functions;
	struct cursor_position position;
	struct buffer title;
};

static void chooser_deinit(struct chooser *chooser)
{
	screen_close(&chooser->pages.screen);
	annotation_pages_deinit(&chooser->pages);
	vector_deinit(&chooser->functions);
	buffer_deinit(&chooser->title);
}

static void write_function(void *context, size_t index, struct page_line *line)
{
	const struct chooser *chooser = context;
	const struct ranked_function *ranked = &chooser->functions.items[index];

	line->percent =
		annotator_share(chooser->pages.annotator, chooser->pages.events, ranked->count);
	buffer_printf(&line->text, "%8.2f%%", line->percent);
	line->heat_end = line->text.size;
	buffer_printf(&line->text, "  %s  [%s]", ranked->function->range.name,
		      ranked->function->mapping->name);
}

static struct error *load_table(struct chooser *chooser, size_t table)
{
	const struct annotator *annotator = chooser->pages.annotator;

	chooser->table = table;
	chooser->pages.events = chooser->request->tables.items[table];
	chooser->position = (struct cursor_position){};
	chooser->functions.count = chooser->title.size = 0;
	buffer_string(&chooser->title, "Functions with samples of ");
	print_event_names(&chooser->title, annotator->functions.profile, chooser->pages.events);
	return annotate_choose(annotator, chooser->request, chooser->pages.events,
			       &chooser->functions);
}

static struct error *open_selected(struct chooser *chooser)
{
	const struct annotate_request *request = chooser->request;
	struct subject subject = { .inlined = request->symbol, .file = request->file };

	if (!request->file) {
		subject.function =
			chooser->functions.items[chooser->position.selected].function->range;
		subject.inlined = annotate_inlined_name(request, &subject.function);
	}
	return browse_subject(&chooser->pages, subject,
			      request->format == ANNOTATE_LINES ? PAGE_LINES : PAGE_CODE);
}

static struct error *show_list(struct chooser *chooser)
{
	struct annotation_pages *pages = &chooser->pages;
	size_t tables = chooser->request->tables.count;

	for (;;) {
		struct page page = {
			.title = buffer_terminate(&chooser->title),
			.foot = pages->notice.size ? buffer_terminate(&pages->notice) :
				tables > 1	   ? "Enter annotate   Tab next event   q quit" :
						     "Enter annotate   q quit",
			.when_empty = "  None",
			.count = chooser->functions.count,
			.write = write_function,
			.context = chooser,
			.position = &chooser->position,
		};
		int key = screen_show(pages->screen, &page);

		pages->notice.size = 0;
		if (key_leaves(key))
			return NULL;
		if (key == '\t')
			TRY(load_table(chooser, (chooser->table + 1) % tables));
		else if (page.count && (key == SCREEN_ENTER || key == SCREEN_RIGHT || key == 'a'))
			TRY(open_selected(chooser));
	}
}

struct error *browse_annotations(struct annotator *annotator,
				 const struct annotate_request *request)
{
	CLEANUP(chooser_deinit) struct chooser chooser = { .request = request };

	annotation_pages_init(&chooser.pages, NULL, annotator, request->tables.items[0]);
	TRY(load_table(&chooser, 0));
	while (!chooser.functions.count && chooser.table + 1 < request->tables.count)
		TRY(load_table(&chooser, chooser.table + 1));
	if (request->symbol && !chooser.functions.count)
		return annotate_no_samples(request);
	TRY(screen_open(&chooser.pages.screen));
	if (!request->file &&
	    (!request->symbol || chooser.functions.count > 1 || request->tables.count > 1))
		return show_list(&chooser);
	TRY(open_selected(&chooser));
	return chooser.pages.notice.size ? error_create(ERROR_NOT_FOUND, "%s",
							buffer_terminate(&chooser.pages.notice)) :
					   NULL;
}
