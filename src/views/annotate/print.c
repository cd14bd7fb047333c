/* Chooses the functions, prints them on all threads, and accounts for those that have no code. */
#include "views/annotate/print.h"

#include "base/text.h"
#include "views/ordered_output.h"

#define MOST_WARNINGS 5
/* Threads take turns at the output, which is too slow to do for each function. */
#define JOBS_PER_TURN 16

/* One function for one table of events. */
struct job {
	struct ranked_function ranked;
	struct event_set events;
	struct error *failure; /* why it was not shown */
};

struct printing {
	struct annotator *annotator;
	const struct annotate_request *request;
	VECTOR(struct job) jobs;
	VECTOR(struct lister) listers; /* by thread */
	bool limited;		       /* see annotate_choose() */
};

static void printing_deinit(struct printing *printing)
{
	vector_for_each(job, &printing->jobs)
		error_destroy(job->failure);
	vector_deinit(&printing->jobs);
	vector_for_each(lister, &printing->listers)
		lister_deinit(lister);
	vector_deinit(&printing->listers);
}

static bool is_named(const struct code_range *range, const char *symbol)
{
	struct text rest = text_from_string(symbol);
	u64 address;

	return strcmp(range->name, symbol) == 0 ||
	       (starts_with(symbol, "0x") && text_hex(&rest, &address) && !text_length(rest) &&
		address - listed_address(range) < range->size);
}

const char *annotate_inlined_name(const struct annotate_request *request,
				  const struct code_range *function)
{
	return request->symbol && !is_named(function, request->symbol) ? request->symbol : NULL;
}

struct error *annotate_no_samples(const struct annotate_request *request)
{
	return error_create(ERROR_NOT_FOUND, "%s has no samples in %s", request->recording->path,
			    request->symbol ?: "a known function");
}

/* A function that exists only inlined is shown in those that it was inlined into. */
static struct error *choose_by_name(const ranked_functions *all, const char *symbol,
				    ranked_functions *chosen)
{
	vector_for_each(ranked, all) {
		if (symbol ? is_named(&ranked->function->range, symbol) : ranked->count.samples > 0)
			TRY_ALLOC(vector_push(chosen, *ranked));
	}
	if (!symbol || chosen->count)
		return NULL;
	vector_for_each(ranked, all) {
		bool found;

		TRY(hot_function_inlines(ranked->function, symbol, &found));
		TRY_ALLOC(!found || vector_push(chosen, *ranked));
	}
	return NULL;
}

struct error *annotate_choose(const struct annotator *annotator,
			      const struct annotate_request *request, struct event_set events,
			      ranked_functions *chosen, bool *limited)
{
	AUTO_FREE ranked_functions all = {};

	TRY(hot_functions_rank(&annotator->functions, events, &all));
	TRY(choose_by_name(&all, request->symbol, chosen));
	while (chosen->count && annotator_share(annotator, events, vector_last(chosen)->count) <
					request->percent_limit) {
		chosen->count--;
		*limited = true;
	}
	return NULL;
}

static struct line_choice choice_of(const struct printing *printing, const struct job *job)
{
	const struct hot_function *function = job->ranked.function;
	const char *symbol = printing->request->symbol;

	if (!function)
		return (struct line_choice){ .function = symbol, .file = printing->request->file };
	return (struct line_choice){ function,
				     annotate_inlined_name(printing->request, &function->range) };
}

static struct error *print_by_source(const struct printing *printing, const struct job *job,
				     struct buffer *out)
{
	CLEANUP(line_counts_deinit) struct line_counts counts = {};
	CLEANUP(buffer_deinit) struct buffer title = {};
	struct line_choice choice = choice_of(printing, job);

	TRY(line_counts_init(&counts, printing->annotator, choice, job->events));
	if (!counts.lines.count)
		return error_create(ERROR_NOT_FOUND, choice.within ? "it has no line table" :
								     "no sample has a line in it");
	buffer_printable(&title, choice.file ?: choice.function ?: "");
	if (choice.within)
		buffer_printf(&title, "%s%s in %s", choice.function ? " in " : "",
			      choice.within->range.name, choice.within->mapping->name);
	TRY(buffer_check(&title));
	return print_lines(out, &counts, buffer_terminate(&title));
}

static struct error *print_json(const struct printing *printing, const struct job *job,
				const struct annotation *annotation, struct output_stream *out)
{
	CLEANUP(line_counts_deinit) struct line_counts counts = {};
	const struct hot_function *function = job->ranked.function;
	struct json json = { out };

	TRY(line_counts_init(&counts, printing->annotator, choice_of(printing, job), job->events));
	if (!function && !counts.lines.count)
		return error_create(ERROR_NOT_FOUND, "no sample has a line in it");
	json_open(&json, NULL, '{');
	if (function) {
		json_string(&json, "function", function->range.name);
		json_string(&json, "object", function->mapping->path);
	}
	json_line_counts(&json, &counts);
	if (annotation)
		json_annotation(&json, annotation);
	json_close(&json, '}');
	json_end_line(&json);
	return NULL;
}

static struct error *print_job(const struct printing *printing, const struct job *job,
			       struct lister *lister, struct output_stream *out)
{
	CLEANUP(annotation_deinit) struct annotation annotation = {};
	const struct hot_function *function = job->ranked.function;
	enum annotate_format format = printing->request->format;

	if (format == ANNOTATE_JSON && !function)
		return print_json(printing, job, NULL, out);
	if (format == ANNOTATE_LINES || !function)
		return print_by_source(printing, job, &out->text);
	TRY(annotation_init(&annotation, printing->annotator, lister, &function->range,
			    job->events));
	if (format == ANNOTATE_JSON)
		return print_json(printing, job, &annotation, out);
	if (printing->annotator->options.line_summary)
		TRY(print_line_summary(&out->text, &annotation, function->mapping));
	if (format == ANNOTATE_FULL)
		return print_full(&out->text, &annotation, function->mapping);
	return print_compact(&out->text, &annotation, function->mapping,
			     printing->request->recording);
}

static struct error *take_turn(void *context, size_t turn, size_t thread, struct output_stream *out)
{
	struct printing *printing = context;
	size_t end = MIN((turn + 1) * JOBS_PER_TURN, printing->jobs.count);

	for (size_t i = turn * JOBS_PER_TURN; i < end && !out->failure; i++) {
		struct job *job = &printing->jobs.items[i];

		job->failure = print_job(printing, job, &printing->listers.items[thread], out);
		if (job->failure && job->failure->code == ERROR_NO_MEMORY)
			return TAKE(job->failure);
		output_stream_drain(out);
	}
	return NULL;
}

static struct error *list_jobs(struct printing *printing)
{
	const struct annotate_request *request = printing->request;

	vector_for_each(events, &request->tables) {
		AUTO_FREE ranked_functions chosen = {};

		if (request->file)
			TRY_ALLOC(vector_extend(&chosen, 1));
		else
			TRY(annotate_choose(printing->annotator, request, *events, &chosen,
					    &printing->limited));
		vector_for_each(ranked, &chosen)
			TRY_ALLOC(vector_push(&printing->jobs, (struct job){ *ranked, *events }));
	}
	return NULL;
}

/* Describes the failure of jobs[first], with all later ones in its object, and forgets them. */
static struct error *take_failures(struct printing *printing, size_t first)
{
	struct job *job = &printing->jobs.items[first], *end = vector_last(&printing->jobs) + 1;
	const struct hot_function *function = job->ranked.function;
	struct error *error = TAKE(job->failure);
	size_t others = 0;

	if (!function)
		return error_wrap(error, "cannot annotate %s", printing->request->file);
	for (job++; job < end; job++) {
		if (job->failure && job->ranked.function->range.object == function->range.object) {
			error_destroy(TAKE(job->failure));
			others++;
		}
	}
	if (function->mapping->kind == OBJECT_KERNEL && error->code == ERROR_NOT_FOUND)
		error = error_because(REASON_NO_KERNEL_CODE, error);
	if (!others)
		return error_wrap(error, "cannot annotate %s in %s", function->range.name,
				  function->mapping->path);
	return error_wrap(error, "cannot annotate %s and %zu more in %s", function->range.name,
			  others, function->mapping->path);
}

static struct error *report_failures(struct printing *printing)
{
	const struct annotate_request *request = printing->request;
	const struct log *log = request->recording->options.log;
	size_t failed = 0, told = 0;

	vector_for_each(job, &printing->jobs)
		failed += job->failure != NULL;
	if (request->skip_missing || !failed)
		return NULL;
	if (failed == printing->jobs.count)
		return take_failures(printing, 0);
	for (size_t i = 0; i < printing->jobs.count; i++) {
		if (!printing->jobs.items[i].failure)
			continue;

		struct error *error = take_failures(printing, i);

		log_because(log, told++ < MOST_WARNINGS ? LOG_WARNING : LOG_VERBOSE, error->reason,
			    "%s", error->message);
		error_destroy(error);
	}
	if (told > MOST_WARNINGS)
		log_warning(log, "functions of %zu more objects cannot be annotated; -v lists them",
			    told - MOST_WARNINGS);
	return NULL;
}

struct error *annotate_print(struct annotator *annotator, const struct annotate_request *request,
			     struct sink sink)
{
	CLEANUP(printing_deinit) struct printing printing = { annotator, request };
	struct output_stream stream = { .sink = sink };

	TRY(list_jobs(&printing));
	if (!printing.jobs.count)
		return printing.limited ? NULL : annotate_no_samples(request);

	size_t turns = (printing.jobs.count + JOBS_PER_TURN - 1) / JOBS_PER_TURN;

	for (size_t i = 0; i < MIN(turns, request->jobs); i++)
		TRY_ALLOC(vector_push(&printing.listers, annotator_lister(annotator)));

	struct error *error =
		write_in_order(&stream, turns, printing.listers.count, take_turn, &printing);

	TRY(error_first(error, output_stream_finish(&stream)));
	return report_failures(&printing);
}
