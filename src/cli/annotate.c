#include "cli/annotate.h"

#include <unistd.h>

#include "cli/choice.h"
#include "cli/config.h"
#include "cli/input.h"
#include "cli/pager.h"
#include "cli/unused.h"
#include "profile/collect.h"
#include "views/browser/function_list.h"
#include "views/report/options.h"

#define FIGURE_OPTION_NAMES "show-nr-samples show-total-period percent-type"

struct annotate_arguments {
	struct input input;
	struct annotate_options options;
	struct source_options sources;
	struct annotate_request request;
	enum choice source, group, colours;
	bool stdio, stdio2, tui, json, by_source, browses;
	bool show_samples, show_period, skip_empty, modules;
};

static struct error *set_syntax(void *syntax, const char *style)
{
	if (strcmp(style, "intel") != 0 && strcmp(style, "att") != 0)
		return error_create(ERROR_USAGE, "expected att or intel, not '%s'", style);
	*(enum syntax *)syntax = strcmp(style, "intel") == 0 ? SYNTAX_INTEL : SYNTAX_ATT;
	return NULL;
}

static struct error *set_percent_type(void *target, const char *type)
{
	struct annotate_options *options = target;
	const char *dash = strchr(type, '-');

	options->global = starts_with(type, "global-");
	options->hits = dash && strcmp(dash, "-hits") == 0;
	if ((!options->global && !starts_with(type, "local-")) ||
	    (!options->hits && (!dash || strcmp(dash, "-period") != 0)))
		return error_create(ERROR_USAGE,
				    "expected local- or global-, and period or hits, not '%s'",
				    type);
	return NULL;
}

static struct error *set_percent_limit(void *limit, const char *argument)
{
	return parse_percentage(argument, limit);
}

static struct error *set_colours(void *choice, const char *mode)
{
	if (!mode || strcmp(mode, "always") == 0)
		return choose_yes(choice, NULL);
	if (strcmp(mode, "never") == 0)
		return choose_no(choice, NULL);
	if (strcmp(mode, "auto") != 0)
		return error_create(ERROR_USAGE, "expected always, never or auto, not '%s'", mode);
	*(enum choice *)choice = CHOICE_AUTOMATIC;
	return NULL;
}

#define FLAG(letter, name, field, help) \
	OPTION_FLAG(letter, name, struct annotate_arguments, field, help)
#define STRING(letter, name, field, argument, help) \
	OPTION_STRING(letter, name, struct annotate_arguments, field, argument, help)
#define CUSTOM(letter, name, field, argument, help, ...) \
	OPTION_CUSTOM(letter, name, struct annotate_arguments, field, argument, help, __VA_ARGS__)

static const struct cli_option options[] = {
	STRING('s', "symbol", request.symbol, "NAME",
	       "only this function, or the one at this address"),
	FLAG(0, "stdio", stdio, "print in objdump's layout, even on a terminal"),
	FLAG(0, "stdio2", stdio2, "print in the browser's layout"),
	FLAG(0, "tui", tui, "browse, as is the default on a terminal"),
	FLAG(0, "json", json, "print one JSON object for each function"),
	FLAG(0, "by-source", by_source, "show source lines with self and total shares"),
	STRING(0, "file", request.file, "FILE", "the same for one source file"),
	CUSTOM(0, "source", source, NULL, "put source text between the instructions", choose_yes),
	CUSTOM(0, "no-source", source, NULL, "show only instructions", choose_no),
	FLAG('l', "print-line", options.line_summary, "list the hottest lines, and mark them"),
	FLAG('P', "full-paths", options.full_paths, "print files with their paths"),
	FLAG(0, "asm-raw", options.raw_bytes, "print each instruction's bytes, with --stdio"),
	CUSTOM('M', "disassembler-style", options.syntax, "att|intel", "the syntax of x86 code",
	       set_syntax),
	FLAG('n', "show-nr-samples", show_samples, "show sample counts in place of percentages"),
	FLAG(0, "show-total-period", show_period, "show summed periods in place of percentages"),
	CUSTOM(0, "percent-type", options, "local|global-period|hits",
	       "of the function or of all samples, and by period or by count", set_percent_type),
	CUSTOM(0, "percent-limit", request.percent_limit, "PERCENT",
	       "leave out functions below this", set_percent_limit),
	CUSTOM(0, "group", group, NULL, "show all events side by side", choose_yes),
	CUSTOM(0, "no-group", group, NULL, "show the events of a group apart", choose_no),
	FLAG(0, "skip-empty", skip_empty, "leave out a group's events that have no samples"),
	FLAG(0, "skip-missing", request.skip_missing, "say nothing of functions without code"),
	CUSTOM(0, "stdio-color", colours, "always|never|auto", "when --stdio has colours",
	       set_colours, .presence = CLI_OPTIONAL_ANYWHERE),
	FLAG('m', "modules", modules, "read the kernel's modules too, as is always done"),
	OPTION_GROUP(struct annotate_arguments, sources, input_source_options),
	OPTION_ALL_INPUT_GROUPS(struct annotate_arguments, input),
	{},
};

static struct error *read_config(const struct config *config, struct annotate_arguments *arguments)
{
	const char *style = config_get(config, "annotate.disassembler_style");

	if (config_flag(config, "annotate.hide_src_code", false))
		arguments->source = CHOICE_NO;
	else if (!config_flag(config, "annotate.hide_src_code", true))
		arguments->source = CHOICE_YES;
	arguments->show_samples = config_flag(config, "annotate.show_nr_samples", false);
	arguments->show_period = config_flag(config, "annotate.show_total_period", false);
	return style ? error_wrap(set_syntax(&arguments->options.syntax, style),
				  "annotate.disassembler_style") :
		       NULL;
}

static void apply_choices(struct annotate_arguments *arguments)
{
	struct annotate_options *view = &arguments->options;

	if (arguments->show_period || arguments->show_samples)
		view->figure = arguments->show_period ? SHOW_PERIOD : SHOW_SAMPLES;
	view->source = arguments->source ? arguments->source == CHOICE_YES : !arguments->stdio2;
	view->inlined = !arguments->input.no_inline;
}

struct annotate_options annotate_configured_options(struct cli *cli)
{
	struct annotate_arguments arguments = {};
	struct error *error = read_config(cli->config, &arguments);

	if (error)
		log_warning(&cli->log, "in the configuration: %s", error->message);
	error_destroy(error);
	apply_choices(&arguments);
	return arguments.options;
}

/* Turns what was typed into the options of the view. */
static struct error *settle(const struct cli *cli, struct annotate_arguments *arguments)
{
	struct annotate_options *view = &arguments->options;
	struct annotate_request *request = &arguments->request;

	if (arguments->stdio + arguments->stdio2 + arguments->json + arguments->tui > 1)
		return error_create(ERROR_USAGE,
				    "--stdio, --stdio2, --json and --tui exclude each other");
	if (arguments->json)
		request->format = ANNOTATE_JSON;
	else if (arguments->by_source || request->file)
		request->format = ANNOTATE_LINES;
	else if (arguments->stdio2)
		request->format = ANNOTATE_COMPACT;
	if (options_were_typed(cli, FIGURE_OPTION_NAMES)) {
		arguments->show_samples &= options_were_typed(cli, "show-nr-samples");
		arguments->show_period &= options_were_typed(cli, "show-total-period");
	}
	apply_choices(arguments);
	view->colours =
		arguments->colours ? arguments->colours == CHOICE_YES : isatty(STDOUT_FILENO);
	arguments->input.session.symbols.source_lines = true;
	return choose_browser(cli, arguments->stdio || arguments->stdio2 || arguments->json,
			      arguments->tui, &arguments->browses);
}

static void warn_of_unused_options(struct cli *cli, const struct annotate_arguments *arguments)
{
	enum annotate_format format = arguments->request.format;
	bool has_fixed_layout = !arguments->browses && format >= ANNOTATE_LINES;
	bool shows_source = arguments->browses || has_fixed_layout || arguments->options.source;

	cli->quiet = arguments->input.quiet;
	input_warn_of_source_options(cli, &arguments->sources,
				     shows_source ? NULL : "where no source text is shown");
	if (arguments->browses || format != ANNOTATE_FULL)
		unused_options_warn(cli, "asm-raw", "without --stdio");
	if (arguments->colours == CHOICE_YES && !arguments->browses && format != ANNOTATE_FULL)
		unused_options_warn(cli, "stdio-color", "in this layout");
	if (has_fixed_layout)
		unused_options_warn(cli, "no-source", "in this layout");
	if (has_fixed_layout && !arguments->input.session.filter.symbols)
		unused_options_warn(cli, "no-inline", "in this layout");
	if (has_fixed_layout && (format == ANNOTATE_LINES || arguments->request.file))
		unused_options_warn(cli, "disassembler-style", "where no instructions are shown");
	if (arguments->request.file)
		unused_options_warn(cli, "percent-limit", "with --file");
	if (arguments->show_period && format != ANNOTATE_JSON)
		unused_options_warn(cli, "show-nr-samples", "with --show-total-period");
	if (arguments->browses || format >= ANNOTATE_LINES)
		unused_options_warn(cli, "print-line", "without --stdio or --stdio2");
	if (format == ANNOTATE_JSON)
		unused_options_warn(cli, FIGURE_OPTION_NAMES " by-source",
				    "with --json, which has all counts");
}

/* What a command line makes annotations from. */
struct work {
	struct session *session;
	struct profile samples, branches;
	struct annotator annotator;
	struct annotate_request request;
	VECTOR(u32) events; /* of all tables, one after the other */
};

static void work_deinit(struct work *work)
{
	vector_deinit(&work->events);
	vector_deinit(&work->request.tables);
	annotator_deinit(&work->annotator);
	profile_deinit(&work->samples);
	profile_deinit(&work->branches);
	session_close(work->session);
}

/* A call stack in the branch registers is no history. */
static bool has_branch_history(const struct recording *recording)
{
	vector_for_each(event, &recording->events.list) {
		if (event_has(*event, SAMPLE_BRANCH_STACK) &&
		    !((*event)->attr.branch_sample_type & BRANCH_CALL_STACK))
			return true;
	}
	return false;
}

/* With ERROR_CORRUPT, the profiles hold every intact sample. */
static struct error *collect(struct work *work, bool call_chains)
{
	struct session *session = work->session;

	work->annotator.functions.profile = &work->samples;
	if (has_branch_history(session->recording)) {
		TRY(recording_make_seekable(session->recording));

		struct error *error = profile_collect(
			session,
			&(struct profile_options){ .branches = true, .block_starts = true },
			&work->branches);

		if (error && error->code != ERROR_CORRUPT)
			return error;
		error_destroy(error); /* the next pass meets it again */
		work->annotator.functions.branches = &work->branches;
	}
	return profile_collect(session, &(struct profile_options){ .call_chains = call_chains },
			       &work->samples);
}

static u32 leader_of(const struct annotate_arguments *arguments, const struct profile *profile,
		     u32 event)
{
	if (arguments->group == CHOICE_NO)
		return event;
	return arguments->group == CHOICE_YES ? 0 : profile->events.items[event].leader;
}

/* One table for each event or group that has samples. */
static struct error *make_tables(const struct annotate_arguments *arguments, struct work *work)
{
	const struct count *counts = work->annotator.functions.event_counts;
	size_t count = work->samples.events.count;

	TRY_ALLOC(vector_reserve(&work->events, count + 1));
	for (u32 leader = 0; leader < count; leader++) {
		struct event_set table = { work->events.items + work->events.count,
					   .is_group = arguments->group != CHOICE_NO };
		u64 samples = 0;

		for (u32 event = leader; event < count; event++) {
			if (leader_of(arguments, &work->samples, event) != leader ||
			    (arguments->skip_empty && !counts[event].samples))
				continue;
			work->events.items[work->events.count++] = event;
			samples |= counts[event].samples;
			table.count++;
		}
		if (samples)
			TRY_ALLOC(vector_push(&work->request.tables, table));
	}
	return NULL;
}

static struct error *show(struct cli *cli, const struct annotate_arguments *arguments,
			  struct work *work)
{
	CLEANUP(pager_close) struct pager pager = {};

	TRY(hot_functions_build(&work->annotator.functions));
	TRY(make_tables(arguments, work));
	if (!work->request.tables.count) {
		if (!input_is_filtered_away(work->session))
			log_note(&cli->log, "The %s data has no samples!",
				 work->session->recording->path);
		return NULL;
	}
	if (arguments->browses)
		return browse_annotations(&work->annotator, &work->request);
	TRY(pager_open(cli, &pager));
	return annotate_print(&work->annotator, &work->request, cli_stdout(cli));
}

static struct error *annotate(struct cli *cli, struct annotate_arguments *arguments)
{
	CLEANUP(work_deinit)
	struct work work = { .annotator = { arguments->options, .sources = { arguments->sources } },
			     .request = arguments->request };

	TRY(input_open(cli, &arguments->input, &work.session));
	/* Waits have no instructions to speak of. */
	if (work.session->clock.is_default && work.session->clock.kind == CLOCK_WALL)
		work.session->clock.kind = CLOCK_ON_CPU;
	work.request.recording = work.session->recording;
	work.request.jobs = work.session->options.jobs;

	struct error *error =
		collect(&work, arguments->browses || work.request.format >= ANNOTATE_LINES);

	if (error && error->code != ERROR_CORRUPT)
		return error;

	struct error *show_error = show(cli, arguments, &work);

	source_files_warn(&work.annotator.sources, work.session->catalog);
	if (!show_error || show_error->code == ERROR_NOT_FOUND)
		input_summarize(work.session);
	if (work.session->catalog->out_of_memory)
		show_error = error_first(show_error, error_no_memory());
	return error_first(error, show_error);
}

static struct error *run(struct cli *cli, int argc, char **argv)
{
	struct annotate_arguments arguments = {};

	TRY(error_wrap(read_config(cli->config, &arguments), "in the configuration"));
	TRY(options_parse(&annotate_command, &arguments, &argc, &argv));
	if (argc + !!arguments.request.symbol > 1)
		return error_create(ERROR_USAGE, "only one function can be named");
	if (argc)
		arguments.request.symbol = argv[0];
	TRY(settle(cli, &arguments));
	warn_of_unused_options(cli, &arguments);
	return annotate(cli, &arguments);
}

const struct command annotate_command = {
	.name = "annotate",
	.summary = "Show the instructions and lines of hot functions",
	.usage = "[OPTION...] [FUNCTION]",
	.options = options,
	.takes_operands = true,
	.run = run,
};
