#include "cli/stat_options.h"

#include <unistd.h>

#include "base/output_file.h"
#include "cli/config.h"
#include "cli/measuring.h"
#include "cli/record_values.h"
#include "cli/unused.h"

#define HIGHEST_CACHE_LEVEL '4'

#define AGGREGATION_SETTER(name, chosen)                                     \
	static struct error *name(void *target, UNUSED const char *argument) \
	{                                                                    \
		((struct aggregation *)target)->kind = chosen;               \
		return NULL;                                                 \
	}

AGGREGATION_SETTER(per_cpu, AGGREGATE_CPU)
AGGREGATION_SETTER(per_thread, AGGREGATE_THREAD)
AGGREGATION_SETTER(per_core, AGGREGATE_CORE)
AGGREGATION_SETTER(per_cluster, AGGREGATE_CLUSTER)
AGGREGATION_SETTER(per_die, AGGREGATE_DIE)
AGGREGATION_SETTER(per_socket, AGGREGATE_SOCKET)
AGGREGATION_SETTER(per_node, AGGREGATE_NODE)

static struct error *per_cache(void *target, const char *level)
{
	if (level && (strlen(level) != 2 || !strchr("lL", level[0]) || level[1] < '1' ||
		      level[1] > HIGHEST_CACHE_LEVEL))
		return error_create(ERROR_USAGE, "expected L1 to L4, not '%s'", level);
	*(struct aggregation *)target =
		(struct aggregation){ AGGREGATE_CACHE, level ? level[1] - '0' : 0 };
	return NULL;
}

/* Each -M adds to those before it. */
static struct error *add_metrics(void *target, const char *argument)
{
	struct stat_arguments *arguments = target;
	const char **list = &arguments->options.metrics;
	struct text unknown = text_from_string("");

	if (!*argument || metrics_find_unknown(argument, &unknown))
		return error_because(REASON_NOT_IMPLEMENTED,
				     error_create(ERROR_USAGE,
						  "'%.*s' is not supported: -M has the metrics of "
						  "`perfsym list metric`, and no vendor's tables",
						  (int)text_length(unknown), unknown.at));
	TRY_ALLOC(*list = arena_format(&arguments->cli->arena, "%s%s%s", *list ?: "",
				       *list ? "," : "", argument));
	return NULL;
}

static struct error *add_cgroups(void *target, const char *list)
{
	struct stat_arguments *arguments = target;

	return measuring_add_cgroups(arguments->cli, &arguments->options.target,
				     &arguments->options.events, list);
}

static struct error *add_filter(void *target, const char *filter)
{
	struct stat_arguments *arguments = target;

	return measuring_add_filter(arguments->cli, &arguments->options.events, filter);
}

#define FLAG(letter, name, field, help) \
	OPTION_FLAG(letter, name, struct stat_arguments, field, help)
#define COUNT(letter, name, field, help) \
	OPTION_COUNT(letter, name, struct stat_arguments, field, help)
#define STRING(letter, name, field, argument, help) \
	OPTION_STRING(letter, name, struct stat_arguments, field, argument, help)
#define NUMBER(letter, name, field, argument, help) \
	OPTION_UNSIGNED(letter, name, struct stat_arguments, field, argument, help)
#define VALUE(letter, name, field, argument, help, ...) \
	OPTION_CUSTOM(letter, name, struct stat_arguments, field, argument, help, __VA_ARGS__)

/* So that a setter for `options` gets all the arguments. */
_Static_assert(offsetof(struct stat_arguments, options) == 0, "options come first");

static const struct cli_option showing_options[] = {
	VALUE('A', "no-aggr", options.aggregation, NULL, "show each CPU and PMU", per_cpu),
	VALUE(0, "no-merge", options.aggregation, NULL, "the same as -A", per_cpu),
	VALUE(0, "per-thread", options.aggregation, NULL, "show each thread", per_thread),
	VALUE(0, "per-core", options.aggregation, NULL, "show each core", per_core),
	VALUE(0, "per-die", options.aggregation, NULL, "show each die", per_die),
	VALUE(0, "per-socket", options.aggregation, NULL, "show each socket", per_socket),
	VALUE(0, "per-node", options.aggregation, NULL, "show each NUMA node", per_node),
	FLAG(0, "no-scale", options.no_scaling, "do not scale up the counts of multiplexed events"),
	STRING('x', "field-separator", layout.separator, "TEXT", "print values with this between"),
	FLAG('j', "json-output", layout.json, "print an object of JSON on each line"),
	FLAG('B', "big-num", big_numbers, "set thousands apart as the locale does (on)"),
	STRING('o', "output", path, "FILE",
	       "write there, and not to standard error; with record, the recording (perf.data)"),
	NUMBER(0, "log-fd", log_fd, "FD", "write to this descriptor"),
	FLAG(0, "append", appends, "add to the file of -o"),
	FLAG(0, "quiet", quiet, "print no counts, notes or warnings"),
	{},
};

static const struct cli_option report_options[] = {
	STRING('i', "input", input.path, "FILE",
	       "the recording: perf.data by default, - for standard input"),
	FLAG('f', "force", input.session.recording.force,
	     "read a file that belongs to another user"),
	OPTION_GROUP(struct stat_arguments, options, showing_options),
	{},
};

static const struct command report_subcommand = {
	.name = "stat report",
	.summary = "Show the counts that `stat record` has kept",
	.usage = "[OPTION...]",
	.options = report_options,
};

const struct cli_option stat_cli_options[] = {
	FLAG('a', "all-cpus", options.target.all_cpus, "count on every CPU"),
	STRING('C', "cpu", options.target.cpus, "LIST", "count on these CPUs, such as 0-3,8"),
	STRING('p', "pid", options.target.pids, "LIST", "count in these running processes"),
	STRING('t', "tid", options.target.tids, "LIST", "count in these running threads"),
	VALUE('G', "cgroup", options, "LIST",
	      "count only in these cgroups, one for each event or one for all before it",
	      add_cgroups),
	STRING(0, "for-each-cgroup", options.each_cgroup, "LIST",
	       "count every event in each of these cgroups, or in each that matches"),
	FLAG('i', "no-inherit", options.no_inherit, "leave out new threads and children"),

	VALUE('e', "event", options.events, "EVENTS", "what to count; see `perfsym list`",
	      record_set_event),
	VALUE(0, "pfm-events", options.events, "EVENTS", "the same as -e", record_set_event),
	VALUE(0, "filter", options, "FILTER", "the kernel's filter for the -e before it",
	      add_filter),
	COUNT('d', "detailed", options.detail,
	      "add the data caches; twice, the instruction cache and the TLBs; thrice, prefetches"),
	VALUE('M', "metrics", options, "LIST", "count for these of `perfsym list metric`",
	      add_metrics),
	FLAG('n', "null", options.no_events, "count nothing, and only take the time"),
	FLAG(0, "all-user", options.all_user, "count in user space only"),
	FLAG(0, "all-kernel", options.all_kernel, "count in the kernel only"),
	STRING(0, "cputype", options.only_pmu, "KIND", "count only on this kind of core"),
	STRING(0, "pmu-filter", options.only_pmu, "PMU",
	       "where several PMUs have an event, count only on this one"),

	VALUE(0, "per-cluster", options.aggregation, NULL, "show each cluster of cores",
	      per_cluster),
	VALUE(0, "per-cache", options.aggregation, "LEVEL",
	      "show each cache of a level, such as L2 (the last)", per_cache,
	      .presence = CLI_OPTIONAL_ATTACHED),
	FLAG(0, "hybrid-merge", options.merges_cores, "add up the kinds of core"),

	NUMBER('r', "repeat", options.runs, "N", "run the command N times, or with 0 for ever"),
	FLAG(0, "table", layout.lists_runs, "list the time of each of those runs"),
	STRING(0, "pre", options.before, "COMMAND", "a shell command to run before each"),
	STRING(0, "post", options.after, "COMMAND", "a shell command to run after each"),
	FLAG('S', "sync", options.syncs, "write out the page cache before each"),
	NUMBER('I', "interval-print", interval, "MS", "print the counts of each interval"),
	NUMBER(0, "interval-count", options.most_intervals, "N", "stop after so many"),
	FLAG(0, "interval-clear", layout.clears_screen, "clear the screen for each"),
	FLAG(0, "summary", layout.has_summary, "print their totals at the end"),
	FLAG(0, "no-csv-summary", no_csv_summary,
	     "with -x, leave out the word summary before those"),
	NUMBER(0, "timeout", timeout, "MS", "stop, and end the command, after this long"),
	VALUE('D', "delay", options.supervision.pausing, "MS",
	      "begin this late, on a command (-1), or in ranges (10-20,30-40)", record_set_delay),
	STRING(0, "control", options.supervision.control, "fd:CTL[,ACK]|fifo:CTL[,ACK]",
	       "take enable, disable, stop and ping from there"),

	FLAG(0, "metric-only", layout.only_metrics, "print the derived figures alone"),
	OPTION_GROUP(struct stat_arguments, options, showing_options),
	COUNT('v', "verbose", verbosity,
	      "say why an event is not supported; twice, show each event's attr"),
	{},
};

static struct error *check(const struct stat_arguments *arguments)
{
	const struct stat_options *options = &arguments->options;
	const struct stat_layout *layout = &arguments->layout;
	const struct {
		bool holds;
		const char *message;
	} conflicts[] = {
		{ options->all_user && options->all_kernel,
		  "--all-user and --all-kernel exclude each other" },
		{ layout->json && layout->separator, "-j and -x exclude each other" },
		{ arguments->path && arguments->log_fd, "-o and --log-fd exclude each other" },
		{ options->each_cgroup && options->target.cgroups,
		  "-G and --for-each-cgroup exclude each other" },
		{ (options->each_cgroup || options->target.cgroups) &&
			  (target_names_tasks(&options->target) ||
			   options->aggregation.kind == AGGREGATE_THREAD),
		  "cgroups are counted on CPUs, and so not with -p, -t or --per-thread" },
		{ options->no_events &&
			  (options->events.count || options->metrics || options->detail),
		  "-n cannot go with -e, -M or -d" },
		{ options->runs != 1 && !options->supervision.command, "-r needs a command" },
		{ options->recording && (options->runs != 1 || options->no_events),
		  "-r and -n cannot go with `stat record`" },
		{ options->supervision.stdout_is_taken && isatty(STDOUT_FILENO),
		  "a recording is not for a terminal; redirect it" },
		{ layout->lists_runs && options->runs < 2, "--table needs -r with 2 or more" },
		{ (options->most_intervals || layout->clears_screen) && !options->interval,
		  "--interval-count and --interval-clear need -I" },
		{ layout->clears_screen && (layout->json || layout->separator),
		  "--interval-clear cannot go with -j or -x" },
		{ layout->only_metrics && !options->metrics && !options->detail &&
			  (options->events.count || options->no_events),
		  "--metric-only needs metrics, and -e alone has none; see -M" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(conflicts); i++) {
		if (conflicts[i].holds)
			return error_create(ERROR_USAGE, "%s", conflicts[i].message);
	}
	return measuring_check_target(arguments->cli, &options->target,
				      options->supervision.command);
}

static void complete(struct stat_arguments *arguments)
{
	struct stat_options *options = &arguments->options;
	struct stat_layout *layout = &arguments->layout;

	options->log = &arguments->cli->log;
	options->sysfs = getenv("SYSFS_PATH");
	options->interval = arguments->interval * NSEC_PER_MSEC;
	options->timeout = arguments->timeout * NSEC_PER_MSEC;
	options->target.all_cpus |= options->each_cgroup && !options->target.cpus;
	arguments->hides_table |= arguments->quiet;
	layout->has_intervals = options->interval;
	layout->repeats = options->runs > 1;
	layout->marks_summary = !arguments->no_csv_summary;
	layout->hides_zeros = options->aggregation.kind == AGGREGATE_THREAD &&
			      !arguments->replays && !target_names_tasks(&options->target);
	if (layout->separator && strcmp(layout->separator, "\\t") == 0)
		layout->separator = "\t";
	if (arguments->big_numbers)
		layout->numbers = newlocale(LC_NUMERIC_MASK, "", (locale_t)0);
	if (arguments->path && strcmp(arguments->path, "-") == 0)
		arguments->path = NULL;
	arguments->cli->quiet = arguments->quiet;
	arguments->cli->verbosity = arguments->verbosity;
}

static void warn_of_unused_options(const struct stat_arguments *arguments)
{
	const struct target_options *target = &arguments->options.target;
	struct cli *cli = arguments->cli;

	if (!arguments->path && !arguments->log_fd)
		unused_options_warn(cli, "append",
				    arguments->options.recording ? "without -o before `record`" :
								   "without -o");
	if (arguments->layout.json || arguments->layout.separator)
		unused_options_warn(cli, "big-num table", "with -j or -x");
	if ((target->all_cpus || target->cpus) && !target_names_tasks(target))
		unused_options_warn(cli, "no-inherit", "where whole CPUs are counted");
}

/* perf takes these words, and their beginnings, for subcommands. */
static bool is_subcommand(int argc, char **argv, const char *name)
{
	return argc && strlen(argv[0]) >= strlen("rec") && starts_with(name, argv[0]);
}

static struct error *parse_subcommand(const struct command *subcommand,
				      struct stat_arguments *arguments, int *argc, char ***argv)
{
	struct cli *cli = arguments->cli;

	TRY_ALLOC(cli->subcommand_words =
			  arena_copy(&cli->arena, *argv, (*argc + 1) * sizeof(**argv)));
	cli->subcommand = subcommand;
	return options_parse(subcommand, arguments, argc, argv);
}

/* With counts on standard output, as in perf, there is no table. */
static struct error *read_record_arguments(struct stat_arguments *arguments, int *argc,
					   char ***argv)
{
	struct stat_options *options = &arguments->options;
	const char *table_path = TAKE(arguments->path);

	TRY(parse_subcommand(&stat_command, arguments, argc, argv));
	options->recording = arguments->path ?: measuring_default_output();
	TRY(measuring_follow_links(arguments->cli, &options->recording));
	options->command_line = arguments->cli->arguments;
	options->supervision.stdout_is_taken = output_file_is_standard(options->recording);
	arguments->hides_table = options->supervision.stdout_is_taken && !table_path;
	arguments->path = table_path;
	return NULL;
}

/* The options before the word have been taken as those of `stat` itself. */
static struct error *read_report_arguments(struct stat_arguments *arguments, int argc, char **argv)
{
	AUTO_FREE given_options before = {};

	TRY(options_given(&stat_command, arguments->cli->command_words, &before, NULL));
	vector_for_each(given, &before) {
		const struct cli_option *option = showing_options;

		while (option->name && option->name != given->option.name)
			option++;
		if (!option->name)
			return error_create(ERROR_USAGE, "--%s cannot go with `stat report`",
					    given->option.name);
	}
	arguments->replays = true;
	return parse_subcommand(&report_subcommand, arguments, &argc, &argv);
}

struct error *stat_arguments_read(struct stat_arguments *arguments, int argc, char **argv)
{
	const struct config *config = arguments->cli->config;

	arguments->options.runs = 1;
	arguments->big_numbers = config_flag(config, "stat.big-num", true);
	arguments->no_csv_summary = config_flag(config, "stat.no-csv-summary", false);
	TRY(options_parse(&stat_command, arguments, &argc, &argv));
	if (is_subcommand(argc, argv, "record"))
		TRY(read_record_arguments(arguments, &argc, &argv));
	else if (is_subcommand(argc, argv, "report"))
		TRY(read_report_arguments(arguments, argc, argv));
	arguments->options.supervision.command = argc && !arguments->replays ? argv : NULL;
	complete(arguments);
	TRY(check(arguments));
	warn_of_unused_options(arguments);
	return NULL;
}

void stat_arguments_deinit(struct stat_arguments *arguments)
{
	vector_deinit(&arguments->options.events);
	vector_deinit(&arguments->options.supervision.pausing.toggles);
	if (arguments->layout.numbers)
		freelocale(arguments->layout.numbers);
}
