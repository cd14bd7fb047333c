#include "views/annotate/rows.h"

#include <ctype.h>

#include "views/annotate/text.h"
#include "views/source_text.h"

/* As objdump has it: a line comes with those before it that have not been shown, up to so many. */
#define CONTEXT_LINES 5

struct row_maker {
	const struct annotation *annotation;
	listing_rows *rows;
	struct table furthest; /* by file: the greatest line that has a row */
	const struct source_frame *last_line, *last_frames;
	u32 last_frame_count;
	const struct source_file *file; /* of `last_line` */
};

static void row_maker_deinit(struct row_maker *maker)
{
	table_deinit(&maker->furthest);
}

static struct error *add_source(struct row_maker *maker, u32 index, const struct source_frame *line)
{
	const struct annotation *annotation = maker->annotation;
	struct listing_row row = { ROW_CAVEAT, index };
	struct table_slot *furthest;

	if (!maker->last_line || maker->last_line->file != line->file)
		TRY_ALLOC(maker->file = source_files_get(&annotation->annotator->sources,
							 annotation->listing.range.object, line));
	maker->last_line = line;
	row.file = maker->file;
	TRY_ALLOC(furthest = table_insert(&maker->furthest, (uintptr_t)row.file));
	if (!furthest->number && row.file->state != SOURCE_MISSING &&
	    source_state_caveat(row.file->state))
		TRY_ALLOC(vector_push(maker->rows, row));
	row.kind = source_file_line(row.file, line->line) ? ROW_SOURCE : ROW_PLACE;
	row.line = line->line;
	if (row.kind == ROW_SOURCE && line->line > furthest->number && maker->last_frame_count <= 1)
		row.line = MAX(furthest->number + 1, line->line - MIN(line->line, CONTEXT_LINES));
	furthest->number = MAX(furthest->number, line->line);
	for (; row.line < line->line; row.line++)
		TRY_ALLOC(vector_push(maker->rows, row));
	TRY_ALLOC(vector_push(maker->rows, row));
	return NULL;
}

/* Whether both lie in the same inlined call. Only their innermost lines may differ. */
static bool same_call(const struct source_frame *a, const struct source_frame *b, u32 count)
{
	for (u32 i = 0; i + 1 < count; i++) {
		if (a[i].function != b[i].function || a[i + 1].line != b[i + 1].line)
			return false;
	}
	return true;
}

static struct error *add_notes(struct row_maker *maker, u32 index)
{
	const struct listing *listing = &maker->annotation->listing;
	const struct listed_instruction *listed = &listing->instructions.items[index];
	const struct source_frame *frames = listing_frames(listing, listed);
	const struct source_frame *line = listing_line(listing, listed), *last = maker->last_line;

	if (!frames)
		return NULL;
	if (maker->annotation->annotator->options.inlined &&
	    (listed->frame_count != maker->last_frame_count ||
	     !same_call(frames, maker->last_frames, listed->frame_count)))
		TRY_ALLOC(vector_push(maker->rows, (struct listing_row){ ROW_FUNCTION, index }));
	maker->last_frames = frames;
	maker->last_frame_count = listed->frame_count;
	if (line && (!last || last->file != line->file || last->line != line->line))
		return add_source(maker, index, line);
	return NULL;
}

struct error *listing_rows_make(const struct annotation *annotation, listing_rows *rows)
{
	CLEANUP(row_maker_deinit)
	struct row_maker maker = { annotation, rows, .last_frame_count = 1 };

	rows->count = 0;
	for (u32 i = 0; i < annotation->listing.instructions.count; i++) {
		if (annotation->annotator->options.source)
			TRY(add_notes(&maker, i));
		TRY_ALLOC(vector_push(rows, (struct listing_row){ ROW_INSTRUCTION, i }));
	}
	return NULL;
}

/* With their templates' arguments, the names of one inlined C++ call fill a screen. */
static void print_short_name(struct buffer *out, const char *name)
{
	CLEANUP(buffer_deinit) struct buffer kept = {};

	for (const char *open; (open = strchr(name, '<'));) {
		buffer_append(&kept, name, open + 1 - name);
		name = open + 1;
		/* Otherwise it is an operator, or begins one of Rust's <Type as Trait>. */
		if (kept.size < 2 || !(isalnum((u8)open[-1]) || open[-1] == '_') ||
		    ends_with(buffer_terminate(&kept), "operator<"))
			continue;
		for (size_t depth = 1; *(name += strcspn(name, "<>")); name++) {
			if (*name == '<')
				depth++;
			else if (!--depth)
				break;
		}
	}
	buffer_string(&kept, name);
	buffer_printable(out, buffer_terminate(&kept));
	buffer_string(out, "()");
	out->failed |= kept.failed;
}

static void print_inlining(struct buffer *out, const struct annotation *annotation, u32 index)
{
	const struct listing *listing = &annotation->listing;
	const struct listed_instruction *listed = &listing->instructions.items[index];
	const struct source_frame *frames = listing_frames(listing, listed);

	for (u32 i = 0; i + 1 < listed->frame_count; i++) {
		print_short_name(out, frames[i].function ?: "??");
		buffer_string(out, i ? ", at " : " inlined at ");
		print_place(out, &annotation->annotator->options, frames[i + 1].file,
			    frames[i + 1].line);
		buffer_string(out, " in ");
	}
	print_short_name(out, listing->range.name);
	buffer_char(out, ':');
}

void print_note_row(struct buffer *out, const struct annotation *annotation,
		    const struct listing_row *row, int number_width)
{
	const char *text = source_file_line(row->file, row->line);

	if (row->kind == ROW_SOURCE) {
		buffer_decimal(out, row->line, number_width);
		buffer_char(out, ' ');
		print_source_text(out, text + strspn(text, " \t"), TABS_EXPANDED);
		return;
	}
	buffer_repeat(out, ' ', abs(number_width) + 1);
	if (row->kind == ROW_FUNCTION)
		print_inlining(out, annotation, row->instruction);
	else if (row->kind == ROW_PLACE)
		print_place(out, &annotation->annotator->options, row->file->path, row->line);
	else
		print_file_state(out, row->file);
}
