/* The browser's main page, and what its keys do. */
#include "views/browser/browser.h"

#include "views/browser/annotation_pages.h"
#include "views/browser/outline.h"
#include "views/browser/threads.h"
#include "views/report/cells.h"

#define USUAL_FOOT "Enter unfold   / search   t thread   d object   a annotate   ? help   q quit"
#define LIVE_FOOT "p pause   Enter unfold   / search   t thread   a annotate   ? help   q quit"

static const char *const help[] = {
	"Up Down, k j          move; also PgUp, PgDn, Space, Home, End, g, G",
	"< >                   scroll long lines sideways",
	"",
	"Enter, +              unfold or fold a row's callers and callees",
	"Right, Left           unfold; fold, or go up a level",
	"e                     unfold all below that passes the threshold",
	"c                     fold everything",
	"f                     go to the row of the function under the cursor",
	"a                     annotate the function: its instructions, with their source",
	"s                     show the function's source lines, with their shares",
	"",
	"/                     search: keep the functions whose names contain a text",
	"t                     zoom into the row's thread or command, or out again",
	"T                     choose a thread to zoom into",
	"d                     zoom into the row's object, or out again",
	"Esc                   undo the search, then the zooms",
	"Tab, Shift-Tab        switch to the next or the previous event",
	"",
	"?, h                  this help",
	"q                     leave",
	/* The rest is for a live report. */
	"",
	"p                     pause, or go on; it also stands still while a row is unfolded",
	"z                     show each interval alone, or let the past decay",
};

#define LIVE_HELP_LINES 3

struct browser {
	struct report *report;
	struct live_report *live;	    /* NULL for a recording */
	struct annotate_options annotation; /* how each annotation begins */
	bool paused;
	struct screen *screen;
	size_t table;
	struct outline outline;
	struct cursor_position position;

	struct buffer title, heading, search, failure;
	const char *notice; /* shown once, at the foot */
};

static void browser_deinit(struct browser *browser)
{
	screen_close(&browser->screen);
	outline_deinit(&browser->outline);
	buffer_deinit(&browser->title);
	buffer_deinit(&browser->heading);
	buffer_deinit(&browser->search);
	buffer_deinit(&browser->failure);
}

static const struct report_table *current_table(const struct browser *browser)
{
	return &browser->report->tables.items[browser->table];
}

/* NULL if there are no rows. */
static const struct outline_entry *current_entry(const struct browser *browser)
{
	const struct outline *outline = &browser->outline;

	return outline->entries.count ? &outline->entries.items[browser->position.selected] : NULL;
}

static bool is_unfolded(const struct browser *browser)
{
	vector_for_each(entry, &browser->outline.entries) {
		if (entry->open)
			return true;
	}
	return false;
}

static bool is_following(const struct browser *browser)
{
	return browser->live && !browser->paused && !is_unfolded(browser);
}

static void write_title(const struct browser *browser, struct buffer *out)
{
	const struct report *report = browser->report;
	const struct focus *focus = &report->focus;

	buffer_printf(out, "%" PRIu64 " samples of ",
		      table_totals(report, current_table(browser)).samples);
	write_table_name(report, current_table(browser), out);
	if (is_following(browser)) {
		buffer_string(out, ", ");
		live_report_write_status(browser->live, out);
	} else if (browser->live) {
		buffer_string(out, browser->paused ? ", paused" : ", held while unfolded");
	}
	if (focus->has_tid)
		buffer_printf(out, ", thread %d", focus->tid);
	if (focus->comm)
		buffer_printf(out, ", command %s", focus->comm);
	if (focus->object)
		buffer_printf(out, ", object %s", focus->object);
	if (focus->name_part)
		buffer_printf(out, ", names with '%s'", focus->name_part);
	vector_for_each(table, &report->tables) {
		if (table != current_table(browser) && table_totals(report, table).samples) {
			buffer_string(out, "   (Tab: next event)");
			break;
		}
	}
}

static struct page main_page(struct browser *browser)
{
	browser->title.size = browser->heading.size = 0;
	write_title(browser, &browser->title);
	outline_write_heading(&browser->outline, &browser->heading);
	return (struct page){
		.title = buffer_terminate(&browser->title),
		.heading = buffer_terminate(&browser->heading),
		.foot = browser->notice	      ?:
				browser->live ? LIVE_FOOT :
						USUAL_FOOT,
		.when_empty = browser->report->frames->profile->stacks.count ?
				      "  Nothing matches. Esc undoes the search and the zooms." :
				      "  No samples yet.",
		.timeout_ms = is_following(browser) ?
				      MAX(live_report_milliseconds_left(browser->live), 1) :
				      0,
		.count = browser->outline.entries.count,
		.write = outline_write,
		.context = &browser->outline,
		.position = &browser->position,
	};
}

/* Puts the cursor on the first of the top rows that the occurrence counts for. */
static bool select_row(struct browser *browser, struct occurrence occurrence)
{
	vector_for_each(entry, &browser->outline.entries) {
		if (!entry->depth && row_matches(browser->report, entry->row, occurrence)) {
			browser->position.selected = entry - browser->outline.entries.items;
			return true;
		}
	}
	return false;
}

static struct error *show_top_rows(struct browser *browser)
{
	browser->position = (struct cursor_position){};
	return outline_reset(&browser->outline, browser->report, current_table(browser));
}

/* After a change of focus. With `keeps_row`, the cursor stays on its row if that is still there. */
static struct error *rebuild(struct browser *browser, bool keeps_row)
{
	const struct outline_entry *entry = current_entry(browser);
	struct occurrence occurrence =
		entry && keeps_row ? entry->row->occurrence : (struct occurrence){};

	outline_deinit(&browser->outline);
	report_deinit(browser->report);
	TRY(report_build(browser->report));
	TRY(show_top_rows(browser));
	if (occurrence.frame)
		select_row(browser, occurrence);
	return NULL;
}

static struct error *switch_event(struct browser *browser, bool forward)
{
	const struct report *report = browser->report;
	size_t count = report->tables.count;

	for (size_t step = 1; step < count; step++) {
		size_t next = (browser->table + (forward ? step : count - step)) % count;

		if (table_totals(report, &report->tables.items[next]).samples) {
			browser->table = next;
			return show_top_rows(browser);
		}
	}
	browser->notice = "No other event has samples here";
	return NULL;
}

static struct error *search(struct browser *browser, const struct page *page)
{
	CLEANUP(buffer_deinit) struct buffer typed = {};

	if (!screen_prompt(browser->screen, page, "Names that contain: ", &typed))
		return NULL;
	browser->search.size = 0;
	buffer_string(&browser->search, buffer_terminate(&typed));
	browser->report->focus.name_part = typed.size ? buffer_terminate(&browser->search) : NULL;
	return rebuild(browser, false);
}

static struct error *zoom_out(struct browser *browser)
{
	struct focus *focus = &browser->report->focus;

	if (focus->name_part)
		focus->name_part = NULL;
	else if (focus->object)
		focus->object = NULL;
	else if (focus->has_tid || focus->comm)
		*focus = (struct focus){};
	else
		return NULL;
	return rebuild(browser, true);
}

/* A row stands for one thread only if a key says so. Otherwise it has at most a command. */
static struct error *toggle_thread(struct browser *browser, const struct outline_entry *entry)
{
	const struct report_layout *layout = browser->report->layout;
	struct focus *focus = &browser->report->focus;
	const struct profile_thread *thread =
		stack_thread(browser->report->frames->profile, entry->row->occurrence.stack);

	if (focus->has_tid || focus->comm) {
		focus->has_tid = false;
		focus->comm = NULL;
	} else if (report_layout_find(layout, "pid") || report_layout_find(layout, "tid")) {
		focus->has_tid = true;
		focus->tid = thread->tid;
	} else {
		focus->comm = thread->settled_comm;
	}
	return rebuild(browser, true);
}

static struct error *pick_thread(struct browser *browser)
{
	struct focus *focus = &browser->report->focus;
	const struct profile_thread *thread;

	TRY(choose_thread(browser->screen, browser->report->frames->profile,
			  current_table(browser)->members.items[0].event, &thread));
	if (!thread)
		return NULL;
	focus->has_tid = true;
	focus->tid = thread->tid;
	focus->comm = NULL;
	return rebuild(browser, false);
}

static struct error *toggle_object(struct browser *browser, const struct outline_entry *entry)
{
	struct focus *focus = &browser->report->focus;

	if (!focus->object && !entry_frame(entry)->object) {
		browser->notice = "This address is in no object";
		return NULL;
	}
	focus->object = focus->object ? NULL : entry_frame(entry)->object;
	return rebuild(browser, true);
}

static bool covers(const void *report, u32 stack)
{
	const struct profile *profile = ((const struct report *)report)->frames->profile;

	return !stack_labels(profile, stack)->excluded && report_covers(report, stack);
}

static struct error *annotate_frame(struct browser *browser, struct annotator *annotator,
				    const struct report_frame *frame, enum annotation_page page)
{
	const struct profile *profile = annotator->functions.profile;
	const struct hot_function *function =
		hot_functions_at(&annotator->functions, frame->location - profile->locations.items);
	CLEANUP(annotation_pages_deinit) struct annotation_pages pages = {};
	AUTO_FREE VECTOR(u32) events = {};

	if (!function) {
		browser->notice = "No symbol or unwind entry tells which function this is";
		return NULL;
	}
	vector_for_each(member, &current_table(browser)->members)
		TRY_ALLOC(vector_push(&events, member->event - profile->events.items));
	annotation_pages_init(&pages, browser->screen, annotator,
			      (struct event_set){ events.items, events.count, events.count > 1 });
	TRY(browse_subject(&pages,
			   (struct subject){ function->range, frame->inlined ? frame->name : NULL },
			   page));
	browser->failure.size = 0;
	buffer_append(&browser->failure, pages.notice.data, pages.notice.size);
	browser->notice = pages.notice.size ? buffer_terminate(&browser->failure) : NULL;
	return NULL;
}

/* The annotator is made anew each time, so it follows the zooms and sees edited source files. */
static struct error *annotate(struct browser *browser, const struct outline_entry *entry,
			      enum annotation_page page)
{
	const struct report *report = browser->report;
	const struct profile *profile = report->frames->profile;
	const struct column *symbol = report_layout_find(report->layout, "symbol");
	bool is_call = entry->tree && entry->node != CALL_TREE_ROOT;
	CLEANUP(annotator_deinit)
	struct annotator annotator = {
		.options = browser->annotation,
		.functions = { profile, report->layout->branches ? profile : NULL, covers, report },
		.sources = { report->options->sources },
	};

	if (!is_call && !report->layout->branches &&
	    !(symbol && symbol->level <= entry->row->level)) {
		browser->notice = "This row is not a function";
		return NULL;
	}
	TRY(hot_functions_build(&annotator.functions));
	return annotate_frame(browser, &annotator, entry_frame(entry), page);
}

static void follow_call(struct browser *browser, const struct outline_entry *entry)
{
	struct occurrence occurrence = entry->row->occurrence;

	occurrence.frame = entry_frame(entry);
	if (!select_row(browser, occurrence))
		browser->notice = "This function has no row here";
}

static void fold_everything(struct browser *browser)
{
	struct outline *outline = &browser->outline;
	size_t selected = 0;

	for (size_t i = 1; i <= browser->position.selected; i++)
		selected += !outline->entries.items[i].depth;
	for (size_t i = 0; i < outline->entries.count; i++) {
		if (outline->entries.items[i].open)
			outline_close(outline, i);
	}
	browser->position.selected = selected;
}

static struct error *act_on_entry(struct browser *browser, const struct outline_entry *entry,
				  int key)
{
	size_t *selected = &browser->position.selected;
	bool toggles = key == SCREEN_ENTER || key == '+';

	if (entry->open && (toggles || key == SCREEN_LEFT))
		outline_close(&browser->outline, *selected);
	else if (key == SCREEN_LEFT)
		*selected = outline_parent(&browser->outline, *selected);
	else if (key == SCREEN_RIGHT && entry->open)
		++*selected;
	else if (toggles || key == SCREEN_RIGHT || key == 'e')
		return outline_open(&browser->outline, *selected, key == 'e');
	else if (key == 'c')
		fold_everything(browser);
	else if (key == 'f')
		follow_call(browser, entry);
	else if (key == 't')
		return toggle_thread(browser, entry);
	else if (key == 'd')
		return toggle_object(browser, entry);
	else if (key == 's' || key == 'a')
		return annotate(browser, entry, key == 'a' ? PAGE_CODE : PAGE_LINES);
	return NULL;
}

static struct error *act(struct browser *browser, const struct page *page, int key)
{
	switch (key) {
	case '\t':
	case SCREEN_BACK_TAB:
		return switch_event(browser, key == '\t');
	case '/':
		return search(browser, page);
	case 'T':
		return pick_thread(browser);
	case SCREEN_ESCAPE:
		return zoom_out(browser);
	case '?':
	case 'h':
		screen_show_help(browser->screen, help,
				 ARRAY_SIZE(help) - (browser->live ? 0 : LIVE_HELP_LINES));
		return NULL;
	default:
		return current_entry(browser) ? act_on_entry(browser, current_entry(browser), key) :
						NULL;
	}
}

/* Stays with the event, or else goes on to the first that has samples. */
static void find_samples(struct browser *browser)
{
	size_t count = browser->report->tables.count;

	browser->table = MIN(browser->table, count - 1);
	for (size_t step = 0;
	     step < count && !table_totals(browser->report, current_table(browser)).samples; step++)
		browser->table = (browser->table + 1) % count;
}

static void write_row_identity(const struct outline_entry *entry, struct buffer *out)
{
	const struct report_frame *frame = entry_frame(entry);

	out->size = 0;
	buffer_printf(out, "%s\n%s", frame->object ?: "", frame->name ?: "");
}

/* A cursor that was moved from the first row follows its function. */
static struct error *refresh(struct browser *browser)
{
	CLEANUP(buffer_deinit) struct buffer chosen = {};
	CLEANUP(buffer_deinit) struct buffer other = {};
	struct cursor_position position = browser->position;

	if (position.selected)
		write_row_identity(current_entry(browser), &chosen);
	outline_deinit(&browser->outline);
	TRY(live_report_refresh(browser->live));
	find_samples(browser);
	TRY(show_top_rows(browser));
	browser->position.shift = position.shift;
	for (size_t i = 0; chosen.size && i < browser->outline.entries.count; i++) {
		write_row_identity(&browser->outline.entries.items[i], &other);
		if (strcmp(buffer_terminate(&chosen), buffer_terminate(&other)) == 0) {
			browser->position = position;
			browser->position.selected = i;
			break;
		}
	}
	return NULL;
}

static bool has_ended(void *live)
{
	return top_has_ended(((struct live_report *)live)->top);
}

static struct error *browse(struct browser *browser)
{
	struct live_report *live = browser->live;

	find_samples(browser);
	TRY(show_top_rows(browser));
	TRY(screen_open(&browser->screen));
	if (live)
		screen_watch(browser->screen, has_ended, live);
	for (;;) {
		struct page page = main_page(browser);
		int key = screen_show(browser->screen, &page);

		if (key == 'q' || key == SCREEN_CLOSED)
			return NULL;
		if (key != SCREEN_TIMEOUT)
			browser->notice = NULL;
		if (live && key == 'p')
			browser->paused = !browser->paused;
		else if (live && key == 'z')
			live->zeroes = !live->zeroes;
		else if (key != SCREEN_TIMEOUT)
			TRY(act(browser, &page, key));
		if (is_following(browser) && !live_report_milliseconds_left(live))
			TRY(refresh(browser));
	}
}

struct error *browser_run(struct report *report, struct annotate_options annotation)
{
	CLEANUP(browser_deinit) struct browser browser = { report, NULL, annotation };

	return browse(&browser);
}

struct error *browser_follow(struct live_report *live, struct annotate_options annotation)
{
	CLEANUP(browser_deinit) struct browser browser = { &live->report, live, annotation };

	return browse(&browser);
}
