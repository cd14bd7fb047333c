#include "views/browser/function_list.h"

#include "views/annotate/text.h"
#include "views/browser/annotation_pages.h"

struct chooser {
	struct annotation_pages pages;
	const struct annotate_request *request;
	size_t table;
	ranked_functions functions;
	bool limited; /* see annotate_choose() */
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
			       &chooser->functions, &chooser->limited);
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
	if (request->symbol && !chooser.functions.count && !chooser.limited)
		return annotate_no_samples(request);
	TRY(screen_open(&chooser.pages.screen));
	if (!request->file &&
	    (!request->symbol || chooser.functions.count != 1 || request->tables.count > 1))
		return show_list(&chooser);
	TRY(open_selected(&chooser));
	return chooser.pages.notice.size ? error_create(ERROR_NOT_FOUND, "%s",
							buffer_terminate(&chooser.pages.notice)) :
					   NULL;
}
