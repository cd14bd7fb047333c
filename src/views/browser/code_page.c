/* The page of a function's instructions. */
#include "views/annotate/text.h"
#include "views/browser/annotation_pages.h"

#define FOOT "Enter follow   Tab next hottest   / search   v by source   ? help   q back"
#define LINE_NUMBER_WIDTH 5

/* A place to come back to. */
struct visit {
	struct subject subject;
	struct cursor_position position;
	u32 instruction;
};

struct code_page {
	struct annotation_pages *pages;
	struct subject *subject;
	struct annotation annotation;
	listing_rows rows;
	struct compact_layout layout;
	struct cursor_position position;
	VECTOR(struct visit) history;
	struct buffer title;
	bool ascii; /* the locale has no arrows */
};

static void code_page_deinit(struct code_page *self)
{
	annotation_deinit(&self->annotation);
	vector_deinit(&self->rows);
	vector_deinit(&self->history);
	buffer_deinit(&self->title);
}

static const struct listed_instruction *instruction_at(const struct code_page *self, u32 index)
{
	return &self->annotation.listing.instructions.items[index];
}

static const struct listing_row *selected_row(const struct code_page *self)
{
	return &self->rows.items[self->position.selected];
}

/* The frame of the subject's inlined function, or with none the outermost. It may be NULL. */
static const struct source_frame *subject_frame(const struct code_page *self, u32 index)
{
	const struct listed_instruction *listed = instruction_at(self, index);
	const struct source_frame *frames = listing_frames(&self->annotation.listing, listed);
	const char *inlined = self->subject->inlined;

	for (u32 i = 0; inlined && i + 1 < listed->frame_count; i++) {
		if (frames[i].function && strcmp(frames[i].function, inlined) == 0)
			return &frames[i];
	}
	return frames && !inlined ? &frames[listed->frame_count - 1] : NULL;
}

static u64 weigh_row(const void *context, size_t index)
{
	const struct code_page *self = context;
	const struct listing_row *row = &self->rows.items[index];
	size_t columns = self->annotation.events.count;
	u64 weight = 0;

	if (row->kind != ROW_INSTRUCTION ||
	    (self->subject->inlined && !subject_frame(self, row->instruction)))
		return 0;
	for (size_t i = 0; i < columns && !weight; i++)
		weight = self->annotation.total[row->instruction * columns + i].period;
	return weight;
}

static size_t row_of(const struct code_page *self, u32 instruction)
{
	size_t row = instruction;

	while (self->rows.items[row].kind != ROW_INSTRUCTION ||
	       self->rows.items[row].instruction != instruction)
		row++;
	return row;
}

/* The part of the selected jump's arrow that lies in this row. */
static const char *arrow_part(const struct code_page *self, const struct listing_row *row)
{
	static const char *const parts[][5] = { { "┌──", "┌─→", "│  ", "└──", "└─→" },
						{ ",--", ",->", "|  ", "`--", "`->" } };
	u32 from = selected_row(self)->instruction, to = instruction_at(self, from)->jumps_to;
	u32 first = MIN(from, to), last = MAX(from, to), here = row->instruction;

	if (selected_row(self)->kind != ROW_INSTRUCTION || to == NO_INSTRUCTION || here < first ||
	    here > last || (here == first && row->kind != ROW_INSTRUCTION))
		return "   ";
	if (row->kind != ROW_INSTRUCTION || (here != first && here != last))
		return parts[self->ascii][2];
	return parts[self->ascii][(here == first ? 0 : 3) + (here == to)];
}

/* A call's own samples say little, so it is given its share with all that it calls. */
static void write_call_share(const struct code_page *self, u32 index, struct buffer *out)
{
	const struct annotation *annotation = &self->annotation;
	struct count total = annotation->total[index * annotation->events.count];

	if (instruction_at(self, index)->instruction.transfer &&
	    total.samples > annotation_self(annotation, index)->samples)
		buffer_printf(out, "  # %.2f%% with calls",
			      annotator_percent(annotation->annotator, total,
						annotation->total_sums[0],
						annotation->events.events[0]));
}

static void write_row(void *context, size_t index, struct page_line *line)
{
	const struct code_page *self = context;
	const struct annotation *annotation = &self->annotation;
	const struct listing_row *row = &self->rows.items[index];
	bool is_code = row->kind == ROW_INSTRUCTION;
	struct buffer *out = &line->text;

	print_compact_figures(out, annotation, is_code ? row->instruction : NO_INSTRUCTION);
	line->heat_end = out->size;
	buffer_char(out,
		    is_code && self->subject->inlined && subject_frame(self, row->instruction) ?
			    '*' :
			    ' ');
	buffer_string(out, arrow_part(self, row));
	if (!is_code) {
		print_note_row(out, annotation, row, LINE_NUMBER_WIDTH);
		return;
	}
	line->percent = annotation_heat(annotation, row->instruction);
	buffer_repeat(out, ' ', LINE_NUMBER_WIDTH);
	print_compact_label(out, &annotation->listing, self->layout, row->instruction);
	buffer_string(out, direction_sign(&annotation->listing, row->instruction, self->ascii));
	print_compact_instruction(out, annotation, self->layout, row->instruction);
	write_call_share(self, row->instruction, out);
}

static struct page make_page(struct code_page *self)
{
	const struct annotation *annotation = &self->annotation;
	const struct annotate_options *options = &annotation->annotator->options;
	struct buffer *title = &self->title;

	title->size = 0;
	if (self->subject->inlined) {
		buffer_printable(title, self->subject->inlined);
		buffer_string(title, " (*), inlined in ");
	}
	buffer_printable(title, annotation->listing.range.name);
	buffer_printf(title, ": %" PRIu64 " samples of ", annotation->sums[0].samples);
	print_event_names(title, annotation->annotator->functions.profile, annotation->events);
	buffer_printf(title, " [percent: %s]  ", percent_type_name(options));
	buffer_printable(title, object_display_name(annotation->listing.range.object));
	return (struct page){
		.title = buffer_terminate(title),
		.heading = figure_heading(options),
		.foot = FOOT,
		.count = self->rows.count,
		.write = write_row,
		.context = self,
		.position = &self->position,
	};
}

static void select_instruction(struct code_page *self, u32 instruction)
{
	struct page page = make_page(self);

	screen_select(&page, row_of(self, instruction));
}

static struct error *lay_out(struct code_page *self)
{
	self->layout = compact_layout_of(&self->annotation.listing, self->pages->shows_addresses);
	return listing_rows_make(&self->annotation, &self->rows);
}

/* If the function cannot be shown, the page stays as it is, with a notice. */
static struct error *load(struct code_page *self, struct subject subject, bool *loaded)
{
	struct annotation_pages *pages = self->pages;
	struct annotation annotation;
	struct error *error = annotation_init(&annotation, pages->annotator, &pages->lister,
					      &subject.function, pages->events);

	*loaded = !error;
	if (error) {
		annotation_deinit(&annotation);
		if (error->code == ERROR_NO_MEMORY)
			return error;
		buffer_string(&pages->notice, "cannot annotate ");
		buffer_printable(&pages->notice, subject.function.name);
		buffer_string(&pages->notice, ": ");
		buffer_printable(&pages->notice, error->message);
		error_destroy(error);
		return NULL;
	}
	annotation_deinit(&self->annotation);
	self->annotation = annotation;
	*self->subject = subject;
	self->position = (struct cursor_position){};
	return lay_out(self);
}

static u64 weigh_row_of_line(const void *context, size_t index)
{
	const struct code_page *self = context;
	const struct listing_row *row = &self->rows.items[index];
	const struct source_frame *frame = subject_frame(self, row->instruction);

	if (row->kind != ROW_INSTRUCTION || !frame || frame->line != self->subject->at_line ||
	    !frame->file || strcmp(frame->file, self->subject->at_file->path) != 0)
		return 0;
	return weigh_row(context, index) + 1;
}

static void select_start(struct code_page *self)
{
	struct page page = make_page(self);

	select_hottest(&page, self->subject->at_file ? weigh_row_of_line : weigh_row);
}

static struct error *follow(struct code_page *self)
{
	struct visit visit = { *self->subject, self->position, selected_row(self)->instruction };
	const struct listed_instruction *listed = instruction_at(self, visit.instruction);
	struct reference target = listed->target;
	bool loaded = true;

	if (selected_row(self)->kind != ROW_INSTRUCTION || !target.function.object) {
		buffer_string(&self->pages->notice, "This is no jump or call with a known target");
		return NULL;
	}
	if (listed->jumps_to != NO_INSTRUCTION) {
		select_instruction(self, listed->jumps_to);
	} else {
		TRY(load(self, (struct subject){ target.function }, &loaded));

		u32 entry = listing_find(&self->annotation.listing, target.offset);

		if (loaded && target.offset && entry != NO_INSTRUCTION)
			select_instruction(self, entry);
		else if (loaded)
			select_start(self);
	}
	TRY_ALLOC(!loaded || vector_push(&self->history, visit));
	return NULL;
}

static struct error *come_back(struct code_page *self)
{
	struct visit visit = self->history.items[--self->history.count];
	bool loaded;

	TRY(load(self, visit.subject, &loaded));
	if (loaded) {
		self->position = visit.position;
		select_instruction(self, visit.instruction);
	}
	return NULL;
}

static struct error *toggle(struct code_page *self, bool *setting)
{
	u32 instruction = selected_row(self)->instruction;

	*setting = !*setting;
	TRY(lay_out(self));
	select_instruction(self, instruction);
	return NULL;
}

/* Tells the page of lines which one the cursor is on. */
static void hand_over(struct code_page *self)
{
	const struct source_frame *frame = subject_frame(self, selected_row(self)->instruction);
	struct subject *subject = self->subject;

	subject->at_line = frame ? frame->line : 0;
	subject->at_file = frame && frame->file ?
				   source_files_get(&self->pages->annotator->sources,
						    subject->function.object, frame) :
				   NULL;
}

struct error *show_code_page(struct annotation_pages *pages, struct subject *subject,
			     enum annotation_page *next)
{
	CLEANUP(code_page_deinit)
	struct code_page self = { pages, subject, .ascii = MB_CUR_MAX == 1 };
	bool loaded;

	*next = PAGE_NONE;
	TRY(load(&self, *subject, &loaded));
	if (loaded)
		select_start(&self);
	while (loaded && !*next) {
		struct page page = make_page(&self);
		int key = show_annotation_page(pages, &page, weigh_row);

		if (key_leaves(key) || (key_goes_back(key) && !self.history.count))
			break;
		if (key_goes_back(key)) {
			TRY(come_back(&self));
		} else if (key == SCREEN_ENTER || key == SCREEN_RIGHT) {
			TRY(follow(&self));
		} else if (key == 's' || key == 'o') {
			TRY(toggle(&self, key == 's' ? &pages->annotator->options.source :
						       &pages->shows_addresses));
		} else if (key == 'v') {
			hand_over(&self);
			*next = PAGE_LINES;
		}
	}
	return NULL;
}
