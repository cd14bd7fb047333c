/*
 * A listing holds no counts. It says which stacks touch which of its instructions, so that the page
 * can count them for any range of time or choice of threads.
 */
#include "views/annotate/hot_functions.h"
#include "views/page/column.h"
#include "views/page/page.h"
#include "views/source_text.h"

#define MOST_LISTINGS 100
/* A function is listed for this share of an event. What it calls counts for a tenth. */
#define LEAST_HEAT 0.002
#define HEAT_OF_CALLS 0.1
/* Longer functions are cut down to the surroundings of their samples. */
#define LONGEST_WHOLE_LISTING 200
#define INSTRUCTIONS_AROUND 8U
#define LINES_AROUND 3U

static struct error *append_text(void *list, struct bytes text)
{
	buffer_append(list, text.data, text.size);
	return buffer_check(list);
}

/* A stream for one more value of the list. */
static struct output_stream extend_list(struct buffer *list)
{
	if (list->size)
		buffer_char(list, ',');
	return (struct output_stream){ .sink = { append_text, list } };
}

struct error *page_note_findings(struct page_notes *notes, const struct findings *findings)
{
	struct output_stream stream = extend_list(&notes->findings);

	findings_print_json(findings, &stream);
	return output_stream_finish(&stream);
}

struct excerpt {
	struct source_files *sources;
	struct listing listing;
	struct row {
		bool is_hit, is_kept;
		u32 place; /* among those that are kept */
	} * rows;	   /* by instruction */
	VECTOR(const struct source_file *) files;
	struct interner lines; /* of struct line_key: those whose text is wanted */
};

struct line_key {
	u32 file, number;
};

static void excerpt_deinit(struct excerpt *excerpt)
{
	listing_deinit(&excerpt->listing);
	free(excerpt->rows);
	vector_deinit(&excerpt->files);
	interner_deinit(&excerpt->lines);
}

static struct error *choose_rows(struct excerpt *excerpt, const struct hot_function *function)
{
	u32 count = excerpt->listing.instructions.count, kept = 0;
	struct row *rows = excerpt->rows = calloc(count + 1, sizeof(*rows));

	TRY_ALLOC(rows);
	vector_for_each(hit, &function->hits) {
		u32 at = listing_find(&excerpt->listing, hit->offset);

		if (at == NO_INSTRUCTION || rows[at].is_hit)
			continue;
		rows[at].is_hit = true;
		for (u32 i = at - MIN(at, INSTRUCTIONS_AROUND);
		     i < count && i <= at + INSTRUCTIONS_AROUND; i++)
			rows[i].is_kept = true;
	}
	for (u32 i = 0; i < count; i++) {
		rows[i].is_kept |= count <= LONGEST_WHOLE_LISTING;
		rows[i].place = kept;
		kept += rows[i].is_kept;
	}
	return NULL;
}

/* Pairs: the step to the next stack, and twice the instruction's place, plus one if it ran. */
static struct error *write_hits(const struct excerpt *excerpt, const struct hot_function *function,
				u32 first_stack, struct json *json)
{
	CLEANUP(buffer_deinit) struct buffer column = {};
	u32 previous = 0;

	vector_for_each(hit, &function->hits) {
		u32 at = listing_find(&excerpt->listing, hit->offset);

		if (at == NO_INSTRUCTION)
			continue;
		put_varint(&column, first_stack + hit->stack - previous);
		put_varint(&column, 2 * (u64)excerpt->rows[at].place + (hit->kind == HIT_SAMPLE));
		previous = first_stack + hit->stack;
	}
	return json_column(json, "hits", &column);
}

static struct error *find_file(struct excerpt *excerpt, const struct source_frame *frame,
			       u32 *place)
{
	const struct source_file *file =
		source_files_get(excerpt->sources, excerpt->listing.range.object, frame);

	TRY_ALLOC(file);
	for (*place = 0; *place < excerpt->files.count; ++*place) {
		if (excerpt->files.items[*place] == file)
			return NULL;
	}
	TRY_ALLOC(vector_push(&excerpt->files, file));
	return NULL;
}

static struct error *write_frame(struct excerpt *excerpt, const char *name,
				 const struct source_frame *frame, struct json *json)
{
	struct line_key key = { .number = frame->line - MIN(frame->line, LINES_AROUND) };

	json_open(json, NULL, '[');
	json_string(json, NULL, name);
	if (frame->file && frame->line) {
		TRY(find_file(excerpt, frame, &key.file));
		json_unsigned(json, NULL, key.file);
		json_unsigned(json, NULL, frame->line);
		for (u32 i = 0; i <= 2 * LINES_AROUND; i++, key.number++)
			TRY_ALLOC(interner_add(&excerpt->lines, &key, sizeof(key)) !=
				  INTERNER_NONE);
	}
	json_close(json, ']');
	return NULL;
}

/* Only an instruction that stacks touch has its frames. */
static struct error *write_instruction(struct excerpt *excerpt, u32 index, struct json *json)
{
	const struct listing *listing = &excerpt->listing;
	const struct listed_instruction *listed = &listing->instructions.items[index];
	const struct source_frame *frames = listing_frames(listing, listed);

	json_open(json, NULL, '[');
	json_address(json, NULL, listed->instruction.address);
	json_bool(json, NULL, index && !excerpt->rows[index - 1].is_kept);
	json_string(json, NULL, listed->mnemonic);
	json_string(json, NULL, listed->operands);
	json_string(json, NULL, listed->jumps_to == NO_INSTRUCTION ? listed->target.name : NULL);
	json_open(json, NULL, '[');
	for (u32 i = 0; excerpt->rows[index].is_hit && i < listed->frame_count; i++)
		TRY(write_frame(excerpt,
				i + 1 < listed->frame_count ? frames[i].function :
							      listing->range.name,
				&frames[i], json));
	json_close(json, ']');
	json_close(json, ']');
	return NULL;
}

static struct error *write_source(const struct excerpt *excerpt, struct json *json)
{
	CLEANUP(buffer_deinit) struct buffer expanded = {};

	json_open(json, "files", '[');
	vector_for_each(file, &excerpt->files) {
		json_open(json, NULL, '{');
		json_string(json, "path", (*file)->path);
		json_string(json, "caveat", source_state_caveat((*file)->state));
		json_close(json, '}');
	}
	json_close(json, ']');

	json_open(json, "lines", '[');
	vector_for_each(bytes, &excerpt->lines.keys) {
		struct line_key key;

		memcpy(&key, bytes->data, sizeof(key));

		const char *text = source_file_line(excerpt->files.items[key.file], key.number);

		if (!text)
			continue;
		expanded.size = 0;
		print_source_text(&expanded, text, TABS_EXPANDED);
		json_open(json, NULL, '[');
		json_unsigned(json, NULL, key.file);
		json_unsigned(json, NULL, key.number);
		json_string(json, NULL, buffer_terminate(&expanded));
		json_close(json, ']');
	}
	json_close(json, ']');
	return buffer_check(&expanded);
}

static struct error *write_listing(struct excerpt *excerpt, const struct hot_function *function,
				   u32 first_stack, struct json *json)
{
	TRY(choose_rows(excerpt, function));
	json_open(json, NULL, '{');
	json_string(json, "name", function->range.name);
	json_string(json, "object", function->mapping->name);
	json_open(json, "instructions", '[');
	for (u32 i = 0; i < excerpt->listing.instructions.count; i++) {
		if (excerpt->rows[i].is_kept)
			TRY(write_instruction(excerpt, i, json));
	}
	json_close(json, ']');
	TRY(write_source(excerpt, json));
	TRY(write_hits(excerpt, function, first_stack, json));
	json_close(json, '}');
	return NULL;
}

struct noted_function {
	const struct hot_function *function;
	double heat;
};

static int compare_candidates(const void *a, const void *b)
{
	const struct noted_function *first = a, *second = b;

	return COMPARE(second->heat, first->heat) ?: COMPARE(first->function, second->function);
}

/*
 * Calls count too, since the line that waits, or that calls a library, has no samples of its own.
 */
static double heat_of(const struct hot_functions *functions, const struct hot_function *function)
{
	double heat = 0;

	vector_for_each(hit, &function->hits) {
		u32 event = stack_labels(functions->profile, hit->stack)->event;

		heat += (hit->kind == HIT_SAMPLE ? 1 : HEAT_OF_CALLS) *
			(double)hit_count(functions, *hit).period /
			(double)(functions->event_counts[event].period ?: 1);
	}
	return heat;
}

struct error *page_note_code(struct page_notes *notes, const struct profile *profile,
			     u32 first_stack, struct source_files *sources, const struct log *log)
{
	CLEANUP(hot_functions_deinit) struct hot_functions functions = { .profile = profile };
	CLEANUP(lister_deinit)
	struct lister lister = { .known_functions = &functions.by_run_address };
	AUTO_FREE VECTOR(struct noted_function) candidates = {};
	bool has_warned = false;

	TRY(hot_functions_build(&functions));
	vector_for_each(function, &functions.list) {
		struct noted_function candidate = { function, heat_of(&functions, function) };

		if (candidate.heat >= LEAST_HEAT)
			TRY_ALLOC(vector_push(&candidates, candidate));
	}
	vector_sort(&candidates, compare_candidates);
	for (size_t i = 0; i < MIN(candidates.count, (size_t)MOST_LISTINGS); i++) {
		const struct hot_function *function = candidates.items[i].function;
		CLEANUP(excerpt_deinit) struct excerpt excerpt = { .sources = sources };
		struct error *error = listing_init(&excerpt.listing, &lister, &function->range);

		/* The page itself says where no file had the code. Other causes get a warning. */
		if (error && error->code != ERROR_NO_MEMORY) {
			if (excerpt.listing.code.size && !has_warned) {
				log_warning(log, "the page lacks code: %s", error->message);
				has_warned = true;
			}
			error_destroy(error);
			continue;
		}
		TRY(error);

		struct output_stream stream = extend_list(&notes->listings);

		error = write_listing(&excerpt, function, first_stack,
				      &(struct json){ .stream = &stream });
		TRY(error_first(error, output_stream_finish(&stream)));
	}
	return NULL;
}

void page_notes_deinit(struct page_notes *notes)
{
	buffer_deinit(&notes->findings);
	buffer_deinit(&notes->listings);
}
