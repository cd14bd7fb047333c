#include "views/browser/hot_lines.h"

#include "base/file.h"
#include "views/report/merge_sort.h"

#define LARGEST_SOURCE (16 * MIB)

struct hot_line {
	const char *label; /* "file:line", or an offset where there are no lines */
	const char *path;
	u32 number;
	u64 self, total; /* the second with what the line calls */
	u32 last_stack;	 /* one too high */
};

struct hot_lines {
	const struct report *report;
	const struct place *function;
	u64 whole;

	VECTOR(struct hot_line) lines;
	struct interner labels; /* numbered as the lines */
	struct table line_by_place;
	size_t label_width;
	source_frames found;
	struct buffer text;

	/* The source file that was shown last. */
	const char *source_path;
	struct buffer source;
};

static void hot_lines_deinit(struct hot_lines *hot)
{
	vector_deinit(&hot->lines);
	interner_deinit(&hot->labels);
	table_deinit(&hot->line_by_place);
	vector_deinit(&hot->found);
	buffer_deinit(&hot->text);
	buffer_deinit(&hot->source);
}

/* A return address lies just past its call, perhaps on the next line. */
static struct source_frame look_up(struct hot_lines *hot, const struct place *place, bool is_leaf)
{
	hot->found.count = 0;
	object_find_source(place->frame->object, place->frame->offset - !is_leaf, &hot->found);
	if (place->inline_level >= hot->found.count)
		return (struct source_frame){};
	return hot->found.items[hot->found.count - 1 - place->inline_level];
}

static struct error *add_line(struct hot_lines *hot, const struct place *place, bool is_leaf,
			      u32 *number)
{
	struct source_frame source = look_up(hot, place, is_leaf);

	hot->text.size = 0;
	if (source.file) {
		buffer_printable_utf8(&hot->text, hot->report->options->full_source_path ?
							  source.file :
							  base_name(source.file));
		buffer_printf(&hot->text, ":%" PRIu32, source.line);
	} else {
		buffer_printf(&hot->text, "+0x%" PRIx64, place->frame->symbol_offset);
	}
	TRY(buffer_check(&hot->text));
	*number = interner_add(&hot->labels, hot->text.data, hot->text.size);
	TRY_ALLOC(*number != INTERNER_NONE);
	if (*number < hot->lines.count)
		return NULL;
	hot->label_width = MAX(hot->label_width, hot->text.size);
	TRY_ALLOC(vector_push(&hot->lines,
			      (struct hot_line){
				      .label = (const char *)vector_last(&hot->labels.keys)->data,
				      .path = source.file,
				      .number = source.line,
			      }));
	return NULL;
}

static struct error *count_place(struct hot_lines *hot, u32 stack, u32 place_number, bool is_leaf)
{
	const struct places *places = hot->report->places;
	const struct place *place = &places->list.items[place_number];
	u64 period = places->profile->stacks.items[stack].period;
	u32 number;

	if (place->function != hot->function->function)
		return NULL;

	struct table_slot *slot =
		table_insert(&hot->line_by_place, (u64)place_number << 1 | is_leaf);

	TRY_ALLOC(slot);
	if (!slot->number) {
		TRY(add_line(hot, place, is_leaf, &number));
		slot->number = number + 1;
	}

	struct hot_line *line = &hot->lines.items[slot->number - 1];

	if (line->last_stack != stack + 1) {
		line->last_stack = stack + 1;
		line->total += period;
		line->self += is_leaf ? period : 0;
	}
	return NULL;
}

static struct error *count_stack(struct hot_lines *hot, u32 number)
{
	const struct places *places = hot->report->places;
	const struct profile_stack *stack = &places->profile->stacks.items[number];
	const struct profile_frame *leaf = &places->profile->frames.items[stack->leaf];
	struct chain chain = places->chains.items[number];

	TRY(count_place(hot, number, stack->leaf, true));
	for (u32 i = 0; i < chain.length; i++) {
		u32 place = places->links.items[chain.start + i];

		TRY(count_place(hot, number, place,
				i < leaf->source_count && places->list.items[place].frame == leaf));
	}
	return NULL;
}

static int compare_lines(const void *left, const void *right, UNUSED const void *context)
{
	const struct hot_line *a = left, *b = right;

	return COMPARE(b->total, a->total)	 ?:
		       COMPARE(b->self, a->self) ?:
						   COMPARE(a->number, b->number);
}

/* The line as the file has it now; empty if that cannot be read. */
static struct text source_text(struct hot_lines *hot, const struct hot_line *line)
{
	struct text found;
	size_t number = 0;

	if (!hot->source_path || strcmp(hot->source_path, line->path) != 0) {
		hot->source_path = line->path;
		hot->source.size = 0;
		error_destroy(file_read(line->path, LARGEST_SOURCE, &hot->source));
	}
	for (struct text rest = text_from_file(buffer_bytes(&hot->source));
	     hot->source.size && number < line->number && text_next_line(&rest, &found, &number);) {
		if (number == line->number)
			return found;
	}
	return text_from_string("");
}

static void write_line(void *context, size_t index, struct page_line *out)
{
	struct hot_lines *hot = context;
	const struct hot_line *line = &hot->lines.items[index];

	out->percent = percent_of(line->total, hot->whole);
	buffer_printf(&out->text, "%8.2f%%", out->percent);
	out->heat_end = out->text.size;
	buffer_printf(&out->text, "%8.2f%%  %-*s  ", percent_of(line->self, hot->whole),
		      (int)hot->label_width, line->label);
	if (!line->path)
		return;

	struct text text = source_text(hot, line);

	hot->text.size = 0;
	for (; text.at < text.end; text.at++)
		buffer_char(&hot->text, *text.at == '\t' ? ' ' : *text.at);
	buffer_printable_utf8(&out->text, buffer_terminate(&hot->text));
}

struct error *show_hot_lines(struct screen *screen, const struct report *report,
			     const struct member *member, const struct place *function)
{
	CLEANUP(hot_lines_deinit)
	struct hot_lines hot = { .report = report,
				 .function = function,
				 .whole = report_totals(report, member).period };
	CLEANUP(buffer_deinit) struct buffer title = {};
	const struct profile *profile = report->places->profile;

	vector_for_each(stack, &profile->stacks) {
		if (stack->event == member->event && !stack->excluded &&
		    report_covers(report, stack))
			TRY(count_stack(&hot, stack - profile->stacks.items));
	}
	TRY_ALLOC(merge_sort(hot.lines.items, hot.lines.count, sizeof(*hot.lines.items),
			     compare_lines, NULL));
	buffer_printf(&title, "Hottest lines of %s in %s", function->name, function->object);

	struct page page = {
		.title = buffer_terminate(&title),
		.heading = "    Total     Self  Line",
		.foot = hot.lines.count && !hot.lines.items[0].path ?
				"Offsets stand in for lines without debug information   q back" :
				"q back",
		.when_empty = "No samples",
		.count = hot.lines.count,
		.write = write_line,
		.context = &hot,
		.position = &(struct cursor_position){},
	};

	screen_show(screen, &page);
	return NULL;
}
