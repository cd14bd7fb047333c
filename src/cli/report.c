#include "cli/annotate.h"
#include "cli/choice.h"
#include "cli/config.h"
#include "cli/input.h"
#include "cli/pager.h"
#include "cli/row_options.h"
#include "cli/unused.h"
#include "formats/perfdata/counting.h"
#include "pipeline/time_spans.h"
#include "views/browser/browser.h"
#include "views/header/header.h"
#include "views/report/callers.h"
#include "views/report/detail.h"
#include "views/report/print.h"
#include "views/report/print_graph.h"
#include "views/report/trace_writer.h"
#include "views/script/script.h"
#include "views/stats.h"
#include "views/tasks.h"

#define USUAL_CALL_GRAPH "graph,0.5,caller,function,percent"
#define TABLE_OPTION_NAMES                                                                    \
	"sort fields tui symbol-filter inverted max-stack show-nr-samples show-total-period " \
	"show-cpu-utilization showcpuutilization time-quantum latency mem-mode parent "       \
	"exclude-other ignore-callees percent-limit percentage hierarchy group-sort-idx "     \
	"call-graph children group branch-stack branch-history parallelism reltime ns "       \
	"hide-unresolved field-separator column-widths full-source-path " INPUT_SOURCE_NAMES

struct report_arguments {
	struct input input;
	struct report_options report;
	bool stdio, tui, stats, header, header_only, full_header;
	bool dump, tasks, mmaps;
};

static void arguments_deinit(struct report_arguments *arguments)
{
	vector_deinit(&arguments->report.parallelism);
}

static struct error *set_call_graph(void *target, const char *argument)
{
	struct call_graph_options *graph = target;

	if (graph->style == GRAPH_NONE)
		graph->style = GRAPH_ABSOLUTE;
	graph->requested = true;
	return call_graph_options_parse(graph, argument ?: USUAL_CALL_GRAPH);
}

static struct error *set_no_call_graph(void *graph, UNUSED const char *argument)
{
	return call_graph_options_parse(graph, "none");
}

static struct error *set_inverted(void *graph, UNUSED const char *argument)
{
	return call_graph_options_parse(graph, "caller");
}

static struct error *set_branch_history(void *target, UNUSED const char *argument)
{
	struct report_options *report = target;

	report->branch_history = true;
	report->graph.key = CALLS_BY_ADDRESS;
	return NULL;
}

static struct error *set_percentage(void *relative, const char *argument)
{
	if (strcmp(argument, "relative") != 0 && strcmp(argument, "absolute") != 0)
		return error_create(ERROR_USAGE, "expected relative or absolute, not '%s'",
				    argument);
	*(bool *)relative = strcmp(argument, "relative") == 0;
	return NULL;
}

static struct error *set_separator(void *separator, const char *argument)
{
	if (!*argument || *argument == '.')
		return error_create(ERROR_USAGE, "'%s' cannot separate fields", argument);
	*(const char **)separator = argument;
	return NULL;
}

static struct error *set_time_quantum(void *nanoseconds, const char *argument)
{
	return parse_time_quantum(argument, nanoseconds);
}

static struct error *set_pattern(void *pattern, const char *argument)
{
	*(const char **)pattern = argument;
	return pattern_check(argument);
}

static struct error *set_parallelism(void *target, const char *argument)
{
	number_set *levels = target;

	levels->count = 0;
	TRY(number_set_parse(levels, argument));
	if (!levels->count || !levels->items[0])
		return error_create(ERROR_USAGE, "at least the sampled thread runs, so not '%s'",
				    argument);
	return NULL;
}

#define FLAG(letter, name, field, help) \
	OPTION_FLAG(letter, name, struct report_arguments, field, help)
#define STRING(letter, name, field, argument, help) \
	OPTION_STRING(letter, name, struct report_arguments, field, argument, help)
#define CUSTOM(letter, name, field, argument, help, ...) \
	OPTION_CUSTOM(letter, name, struct report_arguments, field, argument, help, __VA_ARGS__)

static const struct cli_option options[] = {
	FLAG(0, "stdio", stdio, "print the report, even on a terminal"),
	FLAG(0, "tui", tui, "browse it, as is the default on a terminal"),
	OPTION_GROUP(struct report_arguments, report, row_options),
	STRING('F', "fields", report.fields, "[+]KEY,...",
	       "the columns: those keys, overhead, overhead_children, sample, period..."),
	CUSTOM('g', "call-graph", report.graph, "STYLE,PERCENT,LIMIT,ORDER,KEY,VALUE",
	       "graph|fractal|flat|folded|none, caller|callee, function|address|srcline, percent|period|count",
	       set_call_graph, .presence = CLI_OPTIONAL_ANYWHERE),
	CUSTOM(0, "no-call-graph", report.graph, NULL, "the same as -g none", set_no_call_graph),
	CUSTOM('G', "inverted", report.graph, NULL, "begin call graphs with the callers",
	       set_inverted),
	FLAG(0, "show-cpu-utilization", report.show_modes, "add columns for kernel and user mode"),
	FLAG(0, "showcpuutilization", report.show_modes, "the same"),
	CUSTOM(0, "time-quantum", report.time_quantum, "TIME",
	       "the length of the slices of -s time: 100ms by default", set_time_quantum),
	FLAG(0, "reltime", report.relative_time, "count -s time and --time from the first sample"),
	FLAG(0, "ns", report.nanoseconds, "print times in nanoseconds"),
	FLAG(0, "latency", report.by_latency,
	     "sort by the share of the elapsed time, where threads ran side by side"),
	CUSTOM(0, "parallelism", report.parallelism, "LIST",
	       "only samples that were taken while so many threads ran, such as 1,8-16",
	       set_parallelism),
	FLAG(0, "mem-mode", report.by_memory_cost, "count memory accesses by their costs"),
	CUSTOM('p', "parent", report.parent, "REGEX", "add a column with the caller that matches",
	       set_pattern),
	FLAG('x', "exclude-other", report.only_with_parent, "only samples that have such a caller"),
	CUSTOM(0, "ignore-callees", report.ignored_callees, "REGEX",
	       "count what these functions call as their own", set_pattern),
	CUSTOM(0, "percentage", report.relative, "relative|absolute",
	       "of what the filters keep, or of all samples", set_percentage),
	CUSTOM(0, "group", report.group, NULL, "show all events side by side", choose_yes),
	CUSTOM(0, "no-group", report.group, NULL, "show the events of a group apart", choose_no),
	OPTION_UNSIGNED(0, "group-sort-idx", struct report_arguments, report.group_sort_index, "N",
			"sort a group by this member, counting from 0"),
	FLAG(0, "skip-empty", report.skip_empty, "leave out events without samples: the default"),
	CUSTOM('b', "branch-stack", report.branches, NULL, "count branches in place of samples",
	       choose_yes),
	CUSTOM(0, "no-branch-stack", report.branches, NULL,
	       "count samples, though they have branch stacks", choose_no),
	CUSTOM(0, "branch-history", report, NULL,
	       "show the branches that led to each sample as its call graph", set_branch_history),
	FLAG('U', "hide-unresolved", report.hide_unresolved,
	     "leave out samples and frames that have no name"),
	STRING(0, "symbol-filter", report.name_part, "TEXT",
	       "only functions whose names contain this"),
	CUSTOM('t', "field-separator", report.separator, "TEXT", "put this between the columns",
	       set_separator),
	FLAG(0, "full-source-path", report.full_source_path, "print source files with their paths"),
	FLAG(0, "header", header, "first print what the recording says about itself"),
	FLAG(0, "header-only", header_only, "print only that"),
	FLAG('I', "show-info", full_header, "add the machine's topology to the header"),
	FLAG(0, "stats", stats, "only count the records of each type"),
	FLAG('D', "dump-raw-trace", dump, "only dump the records, and count them"),
	FLAG(0, "tasks", tasks, "only list the threads, each under its parent"),
	FLAG(0, "mmaps", mmaps, "the same, with what each had mapped at its end"),
	OPTION_GROUP(struct report_arguments, report.sources, input_source_options),
	OPTION_ALL_INPUT_GROUPS(struct report_arguments, input),
	{},
};

static struct error *read_config(const struct config *config, struct report_options *report)
{
	static const char *const graph_keys[] = { "call-graph.print-type", "call-graph.order",
						  "call-graph.sort-key", "call-graph.threshold" };
	const char *value;

	if ((value = config_get(config, "report.percent-limit")))
		TRY(error_wrap(set_percent_limit(report, value), "report.percent-limit"));
	for (size_t i = 0; i < ARRAY_SIZE(graph_keys); i++) {
		if ((value = config_get(config, graph_keys[i])))
			TRY(error_wrap(call_graph_options_parse(&report->graph, value), "%s",
				       graph_keys[i]));
	}
	report->graph.print_limit = config_number(config, "call-graph.print-limit", 0);
	if ((value = config_get(config, "hist.percentage")))
		TRY(error_wrap(set_percentage(&report->relative, value), "hist.percentage"));
	if (!config_flag(config, "report.group", true))
		report->group = CHOICE_NO;
	report->children = config_flag(config, "report.children", true);
	report->skip_empty = config_flag(config, "report.skip-empty", true);
	report->default_sort = config_get(config, "report.sort_order");
	return NULL;
}

static const char *sole_name(const char *list)
{
	return list && !strchr(list, ',') && !starts_with(list, "file://") ? list : NULL;
}

/* What a command line makes a report from. */
struct work {
	struct session *session;
	struct filter *sample_filter, *location_filter;
	struct report_layout layout;
	struct trace_writer trace_writer;
	struct profile profile;
	struct report_frames frames;
};

static void work_deinit(struct work *work)
{
	report_frames_deinit(&work->frames);
	profile_deinit(&work->profile);
	filter_destroy(work->sample_filter);
	filter_destroy(work->location_filter);
	trace_writer_deinit(&work->trace_writer);
	session_close(work->session);
}

/*
 * The session drops only the samples of other times and CPUs. The rest still count towards the
 * total: threads are filtered by sample, and objects and functions by row.
 */
static struct error *open_work(struct cli *cli, struct report_arguments *arguments,
			       struct work *work)
{
	struct report_options *report = &arguments->report;
	struct session_options *session = &arguments->input.session;
	struct filter_options given = session->filter;
	struct filter_options samples = { .pids = given.pids,
					  .tids = given.tids,
					  .comms = given.comms };
	struct filter_options frames = { .dsos = given.dsos,
					 .symbols = given.symbols,
					 .address_range = given.address_range };

	report->filters_objects = given.dsos;
	report->only_comm = sole_name(given.comms);
	report->only_object = sole_name(given.dsos);
	report->only_function = sole_name(given.symbols);
	session->filter = (struct filter_options){ .cpus = given.cpus,
						   .time = given.time,
						   .relative_time = report->relative_time };
	session->symbols.source_lines = report_needs_lines(report);
	TRY(input_open(cli, &arguments->input, &work->session));

	struct recording *recording = work->session->recording;

	if (recording_has_counts(recording))
		return error_create(
			ERROR_UNSUPPORTED,
			"%s holds counts, and no samples; see `perfsym stat report --help`",
			recording->path);
	TRY(report_layout_init(&work->layout, report, recording));
	if (work->layout.branches) {
		samples.dsos = TAKE(frames.dsos);
		samples.symbols = TAKE(frames.symbols);
	}
	if (work->layout.traits & KEY_NEEDS_TRACE)
		TRY(trace_writer_init(&work->trace_writer, recording));
	TRY(filter_create(&samples, recording, &work->sample_filter));
	return filter_create(&frames, recording, &work->location_filter);
}

static struct profile_options choose_detail(const struct work *work,
					    const struct report_options *report, bool browses)
{
	struct profile_options detail = report_layout_detail(&work->layout, report, browses);

	detail.per_trace = work->trace_writer.context ? &work->trace_writer : NULL;
	detail.sample_filter = work->sample_filter;
	detail.location_filter = work->location_filter;
	return detail;
}

static void print_header(const struct report_arguments *arguments,
			 const struct recording *recording, struct buffer *out)
{
	if (arguments->header && !arguments->report.quiet)
		header_print(recording, arguments->full_header, out);
	else if (!arguments->report.quiet)
		buffer_string(
			out,
			"# To display the perf.data header info, please use --header/--header-only options.\n#\n");
}

static struct error *print_preamble(struct cli *cli, const struct report_arguments *arguments,
				    const struct work *work)
{
	CLEANUP(buffer_deinit) struct buffer text = {};

	print_header(arguments, work->session->recording, &text);
	report_print_constants(&work->layout, &text);
	return cli_flush(cli, &text);
}

static void warn_if_no_name_has(struct cli *cli, const char *part, const struct work *work)
{
	vector_for_each(frame, &work->frames.list) {
		if (frame->name && strstr(frame->name, part))
			return;
	}
	log_warning(&cli->log, "%s: no function in the %" PRIu64 " samples has '%s' in its name",
		    work->session->recording->path, work->session->tally.census.samples, part);
}

static void warn_if_no_group_has(struct cli *cli, unsigned int member, const struct report *report)
{
	vector_for_each(table, &report->tables) {
		if (member < table->members.count)
			return;
	}
	unused_options_warn(cli, "group-sort-idx", "without a group that has such a member");
}

static struct error *show(struct cli *cli, const struct report_arguments *arguments,
			  struct work *work, bool browses)
{
	const struct recording *recording = work->session->recording;
	CLEANUP(pager_close) struct pager pager = {};
	CLEANUP(report_deinit)
	struct report report = {
		.options = &arguments->report,
		.layout = &work->layout,
		.frames = &work->frames,
		.focus.name_part = arguments->report.name_part,
		.jobs = work->session->options.jobs,
	};

	if (!work->profile.stacks.count) {
		if (!input_is_filtered_away(work->session))
			log_note(&cli->log, "The %s data has no samples!", recording->path);
		return browses ? NULL : print_preamble(cli, arguments, work);
	}
	if (arguments->report.ignored_callees)
		TRY(callees_drop(&work->profile, arguments->report.ignored_callees));
	TRY(report_frames_init(&work->frames, &work->profile, &arguments->report,
			       work->session->options.symbols.source_lines));
	work->frames.notes_branches = arguments->report.branch_history;
	work->frames.arch = recording->environment.arch;
	if (work->layout.traits & KEY_NEEDS_PARENTS)
		TRY(parents_find(&work->frames, arguments->report.parent,
				 work->layout.callers_first));
	if (arguments->report.name_part)
		warn_if_no_name_has(cli, arguments->report.name_part, work);
	TRY(report_build(&report));
	warn_if_no_group_has(cli, arguments->report.group_sort_index, &report);
	if (browses) {
		/* Annotations want the lines of JIT and BPF code, which the rows had no use for. */
		work->session->catalog->options.source_lines = true;
		return browser_run(&report, annotate_configured_options(cli));
	}
	if (!arguments->report.graph.requested &&
	    (report.graph_depth = graph_bearable_depth(&report)))
		log_warning(&cli->log,
			    "the stacks are so deep that call graphs are cut after %" PRIu32
			    " frames, at [...]; -g prints them whole",
			    report.graph_depth);
	TRY(pager_open(cli, &pager));
	TRY(print_preamble(cli, arguments, work));
	return report_print(&report, work->session, cli_stdout(cli));
}

static bool has_inlined(const struct profile *profile, const char *name)
{
	vector_for_each(function, &profile->functions) {
		if (function->kind == FUNCTION_INLINED && strcmp(function->name, name) == 0)
			return true;
	}
	return false;
}

/*
 * The samples of an inlined function are in rows of those that hold it, so their names must show.
 */
static struct error *keep_function_column(struct report_options *report, struct work *work)
{
	if (!report->only_function || !has_inlined(&work->profile, report->only_function))
		return NULL;
	report->only_function = NULL;
	return report_layout_init(&work->layout, report, work->session->recording);
}

static void warn_of_unused_options(struct cli *cli, const struct report_arguments *arguments)
{
	cli->quiet = arguments->input.quiet;
	if (!arguments->header && !arguments->header_only)
		unused_options_warn(cli, "show-info", "without --header");
	if (arguments->header_only)
		unused_options_warn(cli,
				    TABLE_OPTION_NAMES " " INPUT_FILTER_NAMES
						       " dump-raw-trace tasks mmaps stats",
				    "with --header-only");
	else if (arguments->dump)
		unused_options_warn(cli, TABLE_OPTION_NAMES " tasks mmaps",
				    "with --dump-raw-trace");
	else if (arguments->tasks || arguments->mmaps)
		unused_options_warn(cli, TABLE_OPTION_NAMES " " INPUT_FILTER_NAMES " stats",
				    "on the list of tasks");
	else if (arguments->stats)
		unused_options_warn(cli, TABLE_OPTION_NAMES " " INPUT_FILTER_NAMES, "with --stats");
	else if (arguments->header || arguments->stdio)
		unused_options_warn(cli, "tui",
				    arguments->stdio ? "with --stdio" : "with --header");
}

static struct error *choose_time_origin(struct cli *cli, const struct report_options *report,
					const struct session *session,
					struct detail_options *details)
{
	struct span extent;

	if (!(details->wanted & BIT(DETAIL_TIME))) {
		unused_options_warn(cli, "time-quantum ns", "without the key time");
		if (!session->options.filter.time)
			unused_options_warn(cli, "reltime", "without the key time or --time");
	} else if (report->relative_time) {
		TRY(time_spans_find_extent(session->recording, &extent));
		details->time_origin = extent.first;
	}
	return NULL;
}

static struct error *make_report(struct cli *cli, struct report_arguments *arguments)
{
	CLEANUP(work_deinit) struct work work = {};
	bool browses;

	TRY(choose_browser(cli, arguments->stdio, arguments->tui, &browses));
	browses &= !arguments->header;
	input_warn_of_source_options(cli, &arguments->report.sources,
				     browses ? NULL : "outside the browser");
	if (!report_needs_lines(&arguments->report))
		unused_options_warn(cli, "full-source-path", "without source lines");
	TRY(open_work(cli, arguments, &work));

	struct profile_options detail = choose_detail(&work, &arguments->report, browses);

	TRY(choose_time_origin(cli, &arguments->report, work.session, &detail.details));

	struct error *error = profile_collect(work.session, &detail, &work.profile);

	if (error && error->code != ERROR_CORRUPT)
		return error;

	struct error *show_error = keep_function_column(&arguments->report, &work) ?:
					   show(cli, arguments, &work, browses);

	if (!show_error)
		input_summarize(work.session);
	return error_first(error, show_error);
}

/* --header-only, --stats and --tasks need no names. */
static struct error *describe_recording(struct cli *cli, struct report_arguments *arguments)
{
	struct input *input = &arguments->input;
	struct recording *recording;
	struct error *error = NULL;

	TRY(input_complete(cli, input));
	TRY(recording_open(input->path, &input->session.recording, &recording));

	struct output_stream stream = { .sink = cli_stdout(cli) };

	if (arguments->header || arguments->header_only)
		header_print(recording, arguments->full_header, &stream.text);
	if (!arguments->header_only && (arguments->tasks || arguments->mmaps))
		error = tasks_print(recording, arguments->mmaps, &stream);
	else if (!arguments->header_only)
		error = stats_print(recording, arguments->report.skip_empty, &stream.text);
	recording_close(recording);
	return error_first(error, output_stream_finish(&stream));
}

static struct error *dump_recording(struct cli *cli, struct report_arguments *arguments)
{
	CLEANUP(input_close) struct session *session = NULL;
	CLEANUP(pager_close) struct pager pager = {};
	CLEANUP(buffer_deinit) struct buffer text = {};
	struct script_options script;

	script_options_init(&script);
	script.dump = script.dump_only = true;
	script_configure_session(&script, &arguments->input.session);
	TRY(input_open(cli, &arguments->input, &session));
	TRY(recording_make_seekable(session->recording));
	TRY(pager_open(cli, &pager));
	print_header(arguments, session->recording, &text);
	TRY(cli_flush(cli, &text));
	TRY(script_print(session, &script, cli_stdout(cli)));
	TRY(stats_print(session->recording, arguments->report.skip_empty, &text));
	return cli_flush(cli, &text);
}

static struct error *run(struct cli *cli, int argc, char **argv)
{
	CLEANUP(arguments_deinit) struct report_arguments arguments = {};
	struct report_options *report = &arguments.report;

	report_options_init(report);
	TRY(error_wrap(read_config(cli->config, report), "in the configuration"));
	TRY(options_parse(&report_command, &arguments, &argc, &argv));
	if (argc > 1)
		return error_create(ERROR_USAGE, "only one text can be looked for in names");
	if (argc)
		report->name_part = argv[0];

	bool describes =
		arguments.stats || arguments.header_only || arguments.tasks || arguments.mmaps;

	report->quiet = arguments.input.quiet;
	report->verbose = arguments.input.verbosity;
	warn_of_unused_options(cli, &arguments);
	if (argc && (arguments.dump || describes))
		log_warning(&cli->log, "'%s' has no effect where no functions are listed", argv[0]);
	if (arguments.dump && !arguments.header_only)
		return dump_recording(cli, &arguments);
	if (describes)
		return describe_recording(cli, &arguments);
	return make_report(cli, &arguments);
}

const struct command report_command = {
	.name = "report",
	.summary = "Show where the samples fell, as a table or in a browser",
	.usage = "[OPTION...] [PART-OF-A-NAME]",
	.options = options,
	.takes_operands = true,
	.run = run,
};
