/* The page of a function's or a file's source lines, with their shares. */
#include "views/annotate/text.h"
#include "views/browser/annotation_pages.h"

#define FOOT "Enter instructions   Tab next hottest   / search   ? help   q back"
#define FOOT_OF_FILE "Tab next hottest   / search   ? help   q back"
#define CONTEXT_LINES 20

/* A line, or the heading of the file that it begins. */
struct shown_line {
	const struct counted_line *line;
	bool is_heading;
};

struct line_page {
	const struct subject *subject;
	struct line_counts counts;
	VECTOR(struct shown_line) rows;
	struct cursor_position position;
	struct buffer title, heading;
};

static void line_page_deinit(struct line_page *self)
{
	line_counts_deinit(&self->counts);
	vector_deinit(&self->rows);
	buffer_deinit(&self->title);
	buffer_deinit(&self->heading);
}

static u64 weigh_row(const void *context, size_t index)
{
	const struct line_page *self = context;
	const struct shown_line *row = &self->rows.items[index];
	u64 weight = 0;

	for (size_t i = 0; !row->is_heading && row->line->total && i < self->counts.events.count;
	     i++)
		weight = weight ?: row->line->total[i].period;
	return weight;
}

static void write_row(void *context, size_t index, struct page_line *out)
{
	const struct line_page *self = context;
	const struct shown_line *row = &self->rows.items[index];

	if (row->is_heading) {
		print_file_state(&out->text, row->line->file);
		return;
	}
	print_line_figures(&out->text, &self->counts, row->line->self, row->line->total);
	out->heat_end = out->text.size;
	out->percent = line_percent(&self->counts, row->line->total, 0);
	print_line_text(&out->text, row->line);
}

static struct page make_page(struct line_page *self)
{
	const struct subject *subject = self->subject;
	const struct line_counts *counts = &self->counts;

	self->title.size = self->heading.size = 0;
	buffer_string(&self->title, "Lines of ");
	buffer_printable(&self->title, subject->file ?: subject->inlined ?: subject->function.name);
	print_line_totals(&self->title, counts);
	print_line_heading(&self->heading, counts);
	return (struct page){
		.title = buffer_terminate(&self->title),
		.heading = buffer_terminate(&self->heading),
		.foot = subject->function.object ? FOOT : FOOT_OF_FILE,
		.when_empty = "  No sample has a line here. Lines need debug information.",
		.count = self->rows.count,
		.write = write_row,
		.context = self,
		.position = &self->position,
	};
}

/* An inlined function's lines are counted wherever it was inlined. */
static struct error *load(struct line_page *self, struct annotation_pages *pages)
{
	const struct subject *subject = self->subject;
	struct line_choice choice = { .function = subject->inlined, .file = subject->file };
	const struct hot_function cold = { subject->function };

	if (!choice.function && !choice.file)
		choice.within = hot_functions_find(&pages->annotator->functions,
						   subject->function.object,
						   subject->function.offset) ?: &cold;
	TRY(line_counts_init(&self->counts, pages->annotator, choice, pages->events));
	TRY(line_counts_add_context(&self->counts, CONTEXT_LINES));
	vector_for_each(line, &self->counts.lines) {
		if (line == self->counts.lines.items || line->file != line[-1].file)
			TRY_ALLOC(vector_push(&self->rows, (struct shown_line){ line, true }));
		TRY_ALLOC(vector_push(&self->rows, (struct shown_line){ line }));
	}
	return NULL;
}

static void select_start(struct line_page *self)
{
	struct page page = make_page(self);

	select_hottest(&page, weigh_row);
	vector_for_each(row, &self->rows) {
		if (row->line->file == self->subject->at_file &&
		    row->line->number == self->subject->at_line)
			screen_select(&page, row - self->rows.items);
	}
}

struct error *show_line_page(struct annotation_pages *pages, struct subject *subject,
			     enum annotation_page *next)
{
	CLEANUP(line_page_deinit) struct line_page self = { subject };

	*next = PAGE_NONE;
	TRY(load(&self, pages));
	select_start(&self);
	while (!*next) {
		struct page page = make_page(&self);
		int key = show_annotation_page(pages, &page, weigh_row);

		if (key_leaves(key) || key_goes_back(key))
			break;
		if (subject->function.object &&
		    (key == SCREEN_ENTER || key == SCREEN_RIGHT || key == 'v' || key == 'a'))
			*next = PAGE_CODE;
	}
	if (self.rows.count) {
		subject->at_file = self.rows.items[self.position.selected].line->file;
		subject->at_line = self.rows.items[self.position.selected].line->number;
	}
	return NULL;
}
