#include "views/annotate/line_counts.h"

#include "base/sort.h"

#define NO_LINE UINT32_MAX

/* A stack's way through one line. */
struct visit {
	u64 stack;
	u32 line; /* an index, or NO_LINE for chosen code that has none */
	bool is_self;
};

struct line_counter {
	struct line_counts *counts;
	struct line_choice choice;
	struct interner keys; /* numbered as the lines */
	VECTOR(struct visit) visits;

	/* For the function in hand: from offsets to where their lines begin in `chosen`. */
	struct table by_offset;
	VECTOR(u32) chosen; /* each offset's count, and then its lines from the innermost */
	source_frames frames;
};

static void counter_deinit(struct line_counter *counter)
{
	interner_deinit(&counter->keys);
	vector_deinit(&counter->visits);
	table_deinit(&counter->by_offset);
	vector_deinit(&counter->chosen);
	vector_deinit(&counter->frames);
}

void line_counts_deinit(struct line_counts *counts)
{
	vector_deinit(&counts->lines);
	arena_deinit(&counts->arena);
}

static bool is_file(const char *path, const char *wanted)
{
	while (starts_with(wanted, "./"))
		wanted += strlen("./");
	if (!path || !ends_with(path, wanted))
		return false;
	return strlen(path) == strlen(wanted) || path[strlen(path) - strlen(wanted) - 1] == '/';
}

static bool is_chosen(struct line_choice choice, const struct hot_function *function,
		      const struct source_frame *frame, bool is_outermost)
{
	const char *name = is_outermost ? function->range.name : frame->function;

	if (choice.file && !is_file(frame->file, choice.file))
		return false;
	if (choice.function)
		return name && strcmp(name, choice.function) == 0;
	return is_outermost || !choice.within;
}

static struct count *new_row(struct line_counts *counts)
{
	return arena_array(&counts->arena, counts->events.count, sizeof(struct count));
}

static struct error *find_line(struct line_counter *counter, struct object *object,
			       const struct source_frame *frame, u32 *index)
{
	struct line_counts *counts = counter->counts;
	struct counted_line line = { .number = frame->line };

	*index = NO_LINE;
	if (!frame->file || !frame->line)
		return NULL;
	TRY_ALLOC(line.file = source_files_get(&counts->annotator->sources, object, frame));

	const u64 key[] = { (uintptr_t)line.file, line.number };

	*index = interner_add(&counter->keys, key, sizeof(key));
	TRY_ALLOC(*index != INTERNER_NONE);
	if (*index == counts->lines.count)
		TRY_ALLOC((line.self = new_row(counts)) && (line.total = new_row(counts)) &&
			  vector_push(&counts->lines, line));
	return NULL;
}

static struct error *choose_lines(struct line_counter *counter, const struct hot_function *function,
				  u64 offset)
{
	source_frames *frames = &counter->frames;
	size_t start = counter->chosen.count;
	u32 line;

	frames->count = 0;
	object_find_source(function->range.object, function->range.offset + offset, frames);
	TRY_ALLOC(vector_extend(frames, 1) && vector_push(&counter->chosen, 0));
	vector_for_each(frame, frames) {
		if (!is_chosen(counter->choice, function, frame, frame == vector_last(frames)))
			continue;
		TRY(find_line(counter, function->range.object, frame, &line));
		TRY_ALLOC(vector_push(&counter->chosen, line));
		counter->chosen.items[start]++;
	}
	return NULL;
}

static struct error *visit_function(struct line_counter *counter,
				    const struct hot_function *function)
{
	const struct line_counts *counts = counter->counts;

	table_deinit(&counter->by_offset);
	counter->by_offset = (struct table){};
	counter->chosen.count = 0;
	vector_for_each(hit, &function->hits) {
		if (hit->kind > HIT_CALL ||
		    hit_column(&counts->annotator->functions, *hit, counts->events) < 0)
			continue;

		struct table_slot *slot = table_insert(&counter->by_offset, hit->offset);

		TRY_ALLOC(slot);
		if (!slot->number) {
			slot->number = counter->chosen.count + 1;
			TRY(choose_lines(counter, function, hit->offset));
		}

		const u32 *lines = &counter->chosen.items[slot->number];

		for (u32 i = 0; i < lines[-1]; i++)
			TRY_ALLOC(vector_push(&counter->visits,
					      (struct visit){ hit->stack, lines[i],
							      !i && hit->kind == HIT_SAMPLE }));
	}
	return NULL;
}

static struct error *add_visits(struct line_counter *counter)
{
	struct line_counts *counts = counter->counts;
	const struct hot_functions *functions = &counts->annotator->functions;
	AUTO_FREE u32 *last_stacks = calloc(counts->lines.count + 1, sizeof(*last_stacks));

	TRY_ALLOC(last_stacks && vector_sort_by_key(&counter->visits));
	vector_for_each(visit, &counter->visits) {
		struct code_hit hit = { .stack = visit->stack };
		struct count count = hit_count(functions, hit);
		int column = hit_column(functions, hit, counts->events);

		add_once(&counts->total[column], count, hit.stack,
			 &last_stacks[counts->lines.count]);
		if (visit->is_self)
			count_add(&counts->self[column], count);
		if (visit->line == NO_LINE)
			continue;
		if (visit->is_self)
			count_add(&counts->lines.items[visit->line].self[column], count);
		add_once(&counts->lines.items[visit->line].total[column], count, hit.stack,
			 &last_stacks[visit->line]);
	}
	return NULL;
}

static int compare_lines(const void *left, const void *right)
{
	const struct counted_line *a = left, *b = right;

	return source_file_compare(a->file, b->file) ?: COMPARE(a->number, b->number);
}

struct error *line_counts_init(struct line_counts *counts, struct annotator *annotator,
			       struct line_choice choice, struct event_set events)
{
	CLEANUP(counter_deinit) struct line_counter counter = { counts, choice };

	*counts = (struct line_counts){ annotator, events };
	TRY_ALLOC((counts->self = new_row(counts)) && (counts->total = new_row(counts)));
	if (choice.within) {
		TRY(visit_function(&counter, choice.within));
	} else {
		vector_for_each(function, &annotator->functions.list)
			TRY(visit_function(&counter, function));
	}
	TRY(add_visits(&counter));
	vector_sort(&counts->lines, compare_lines);
	return NULL;
}

struct error *line_counts_add_context(struct line_counts *counts, u32 distance)
{
	size_t counted = counts->lines.count;
	u64 next = 1; /* the first line of the file in hand that is not there yet */

	for (size_t i = 0; i < counted; i++) {
		struct counted_line line = counts->lines.items[i];
		u64 last = MIN((u64)line.number + distance, line.file->lines.count);

		if (i && counts->lines.items[i - 1].file != line.file)
			next = 1;
		if (i + 1 < counted && counts->lines.items[i + 1].file == line.file)
			last = MIN(last, counts->lines.items[i + 1].number - 1);
		next = MAX(next, line.number - MIN(line.number, distance));
		for (; next <= last; next++) {
			if (next != line.number)
				TRY_ALLOC(vector_push(&counts->lines,
						      (struct counted_line){ line.file, next }));
		}
	}
	vector_sort(&counts->lines, compare_lines);
	return NULL;
}

double line_percent(const struct line_counts *counts, const struct count *row, size_t column)
{
	return row ? annotator_percent(counts->annotator, row[column], counts->total[column],
				       counts->events.events[column]) :
		     0;
}

struct error *hot_function_inlines(const struct hot_function *function, const char *name,
				   bool *found)
{
	CLEANUP(table_deinit) struct table seen = {};
	AUTO_FREE source_frames frames = {};

	*found = false;
	vector_for_each(hit, &function->hits) {
		if (*found || table_find(&seen, hit->offset))
			continue;
		TRY_ALLOC(table_insert(&seen, hit->offset));
		frames.count = 0;
		object_find_source(function->range.object, function->range.offset + hit->offset,
				   &frames);
		for (size_t i = 0; i + 1 < frames.count; i++)
			*found |= frames.items[i].function &&
				  strcmp(frames.items[i].function, name) == 0;
	}
	return NULL;
}
