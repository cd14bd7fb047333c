#include "views/browser/hot_lines.h"

#include "base/columns.h"
#include "base/file.h"
#include "views/report/merge_sort.h"

#define LARGEST_SOURCE (16 * MIB)

struct hot_line {
	const char *label; /* "file:line", or an offset where there are no lines */
	const char *path;
	u32 number;
	u64 self, total; /* the second with what the line calls */
};

struct hot_lines {
	const struct report *report;
	const struct report_frame *function;
	u64 whole;

	VECTOR(struct hot_line) lines;
	struct interner labels;	   /* numbered as the lines */
	VECTOR(u32) line_by_frame; /* one too high; for each frame as a caller, and as sampled */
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
	vector_deinit(&hot->line_by_frame);
	vector_deinit(&hot->found);
	buffer_deinit(&hot->text);
	buffer_deinit(&hot->source);
}

/* A return address lies just past its call, perhaps on the next line. */
static struct source_frame look_up(struct hot_lines *hot, const struct report_frame *frame,
				   bool is_leaf)
{
	size_t inline_level =
		location_outer_frame(frame->location) - (frame - hot->report->frames->list.items);

	hot->found.count = 0;
	if (frame->mapping && frame->mapping->object)
		object_find_source(frame->mapping->object, frame->location->offset - !is_leaf,
				   &hot->found);
	if (inline_level >= hot->found.count)
		return (struct source_frame){};
	return hot->found.items[hot->found.count - 1 - inline_level];
}

static struct error *add_line(struct hot_lines *hot, const struct report_frame *frame, bool is_leaf,
			      u32 *number)
{
	struct source_frame source = look_up(hot, frame, is_leaf);

	hot->text.size = 0;
	if (source.file) {
		buffer_printable(&hot->text, hot->report->options->full_source_path ?
						     source.file :
						     base_name(source.file));
		buffer_printf(&hot->text, ":%" PRIu32, source.line);
	} else {
		buffer_printf(&hot->text, "+0x%" PRIx64, frame->location->symbol_offset);
	}
	TRY(buffer_check(&hot->text));
	*number = interner_add(&hot->labels, hot->text.data, hot->text.size);
	TRY_ALLOC(*number != INTERNER_NONE);
	if (*number < hot->lines.count)
		return NULL;
	TRY_ALLOC(vector_push(&hot->lines,
			      (struct hot_line){
				      .label = (const char *)vector_last(&hot->labels.keys)->data,
				      .path = source.file,
				      .number = source.line,
			      }));
	return NULL;
}

static struct error *find_lines(struct hot_lines *hot)
{
	const struct report_frames *frames = hot->report->frames;

	TRY_ALLOC(vector_extend(&hot->line_by_frame, 2 * frames->profile->frames.count));
	for (size_t i = 0; i < hot->line_by_frame.count; i++) {
		const struct report_frame *frame = &frames->list.items[i / 2];
		u32 number;

		if (frame->function != hot->function->function)
			continue;
		TRY(add_line(hot, frame, i % 2, &number));
		hot->line_by_frame.items[i] = number + 1;
	}
	return NULL;
}

static size_t write_line_key(const void *context, struct stack_frame frame,
			     UNUSED unsigned int level, u64 *key)
{
	const struct hot_lines *hot = context;

	*key = hot->line_by_frame.items[2 * frame.frame + frame.is_self];
	return *key != 0;
}

/* Keeps the lines that have samples. */
static struct error *count_lines(struct hot_lines *hot, const struct member *member)
{
	const struct profile *profile = hot->report->frames->profile;
	CLEANUP(paths_deinit)
	struct paths paths = { .profile = profile, .jobs = hot->report->jobs };
	CLEANUP(groups_deinit) struct groups groups = {};
	struct grouping grouping = { .paths = &paths,
				     .weight = PROFILE_PERIOD,
				     .totals = true,
				     .callers_only = true,
				     .key = write_line_key,
				     .context = hot };

	for (u32 stack = 0; stack < profile->stacks.count; stack++) {
		if (report_counts(hot->report, member, stack))
			TRY_ALLOC(vector_push(&paths.list, (struct path){ .stack = stack }));
	}
	TRY(paths_expand(&paths));
	TRY(profile_group(&grouping, &groups));

	AUTO_FREE struct hot_line *all = hot->lines.items;

	memset(&hot->lines, 0, sizeof(hot->lines));
	for (size_t i = 0; i < groups.list.count; i++) {
		u64 key;

		write_line_key(hot, groups.list.items[i].first, 0, &key);

		struct hot_line line = all[key - 1];

		line.self = group_sums(&groups, i)->self;
		line.total = group_sums(&groups, i)->total;
		hot->label_width = MAX(hot->label_width, string_columns(line.label));
		TRY_ALLOC(vector_push(&hot->lines, line));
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
	buffer_printf(&out->text, "%8.2f%%  %s", percent_of(line->self, hot->whole), line->label);
	buffer_repeat(&out->text, ' ', hot->label_width - string_columns(line->label) + 2);
	if (!line->path)
		return;

	struct text text = source_text(hot, line);

	hot->text.size = 0;
	for (; text.at < text.end; text.at++)
		buffer_char(&hot->text, *text.at == '\t' ? ' ' : *text.at);
	buffer_printable(&out->text, buffer_terminate(&hot->text));
}

struct error *show_hot_lines(struct screen *screen, const struct report *report,
			     const struct member *member, const struct report_frame *function)
{
	CLEANUP(hot_lines_deinit)
	struct hot_lines hot = { .report = report,
				 .function = function,
				 .whole = report_totals(report, member).period };
	CLEANUP(buffer_deinit) struct buffer title = {};

	TRY(find_lines(&hot));
	TRY(count_lines(&hot, member));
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
