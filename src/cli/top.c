#include <limits.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/annotate.h"
#include "cli/config.h"
#include "cli/input.h"
#include "cli/measuring.h"
#include "cli/pager.h"
#include "cli/record.h"
#include "cli/record_values.h"
#include "cli/row_options.h"
#include "cli/stalled_output.h"
#include "cli/unused.h"
#include "views/browser/browser.h"
#include "views/live_report.h"

#define LONGEST_DELAY_SECONDS 86400
/* The recorder's end is noticed this much later at most. */
#define LONGEST_WAIT_MS 200
#define LINES_BESIDES_ROWS 7
#define CLEAR_SCREEN "\033[H\033[2J"

struct top_arguments {
	struct record_arguments record;
	struct input input;
	struct report_options report;
	struct live_report live;
	struct annotate_options annotation;
	unsigned int entries, updates;
	bool stdio, tui;
};

static struct error *set_delay(void *nanoseconds, const char *argument)
{
	char *end;
	double seconds = strtod(argument, &end);

	if (*end || !(seconds > 0 && seconds <= LONGEST_DELAY_SECONDS))
		return error_create(ERROR_USAGE, "'%s' is not a number of seconds", argument);
	*(u64 *)nanoseconds = (u64)(seconds * NSEC_PER_SEC);
	return NULL;
}

#define FLAG(letter, name, field, help) OPTION_FLAG(letter, name, struct top_arguments, field, help)
#define STRING(letter, name, field, argument, help) \
	OPTION_STRING(letter, name, struct top_arguments, field, argument, help)
#define NUMBER(letter, name, field, help) \
	OPTION_UNSIGNED(letter, name, struct top_arguments, field, "N", help)
#define CUSTOM(letter, name, field, argument, help, setter) \
	OPTION_CUSTOM(letter, name, struct top_arguments, field, argument, help, setter)

static const struct cli_option options[] = {
	FLAG(0, "stdio", stdio, "print each update, even on a terminal"),
	FLAG(0, "tui", tui, "browse, as is the default on a terminal"),
	CUSTOM('d', "delay", live.delay, "SECONDS", "the time between updates (2)", set_delay),
	FLAG('z', "zero", live.zeroes, "show each interval alone; else the past decays"),
	NUMBER('E', "entries", entries, "print this many rows, not what fits"),
	NUMBER(0, "updates", updates, "print this many updates, and end"),
	OPTION_GROUP(struct top_arguments, report, row_options),
	STRING(0, "fields", report.fields, "[+]KEY,...", "the columns, as in report"),
	FLAG('K', "hide_kernel_symbols", record.options.sampling.all_user,
	     "the same as --all-user"),
	FLAG('U', "hide_user_symbols", record.options.sampling.all_kernel,
	     "the same as --all-kernel"),
	STRING(0, "comms", input.session.filter.comms, "NAME,...", "only threads with these names"),
	STRING(0, "dsos", input.session.filter.dsos, "NAME,...", "only samples in these objects"),
	STRING(0, "symbols", input.session.filter.symbols, "NAME,...",
	       "only samples in these functions"),
	OPTION_GROUP(struct top_arguments, record, record_sampling_options),
	CUSTOM('m', "mmap-pages", record.options, "PAGES", "the size of each buffer",
	       record_set_ring_sizes),
	NUMBER('r', "realtime", record.options.realtime_priority,
	       "empty the buffers with SCHED_FIFO at this priority"),
	OPTION_GROUP(struct top_arguments, input, input_clock_options),
	OPTION_GROUP(struct top_arguments, input, input_symbol_options),
	OPTION_GROUP(struct top_arguments, report.sources, input_source_options),
	FLAG('q', "quiet", input.quiet, "show no warnings"),
	OPTION_COUNT('v', "verbose", struct top_arguments, input.verbosity, "say more"),
	{},
};

/* Takes what was typed, and says whether it asks to quit. Its end is no such request. */
static bool wait_for_input(struct pollfd *input, int milliseconds)
{
	char typed[64];

	if (poll(input, 1, MIN(milliseconds, LONGEST_WAIT_MS)) <= 0)
		return false;

	ssize_t count = read(input->fd, typed, sizeof(typed));

	if (count <= 0)
		input->fd = -1;
	return count > 0 && (memchr(typed, 'q', count) || memchr(typed, 'Q', count));
}

static struct error *print_update(struct cli *cli, struct top_arguments *arguments)
{
	struct winsize size = { .ws_row = 25, .ws_col = 80 };
	struct sink out = cli_stdout(cli);

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
		TRY(out.write(out.context,
			      (struct bytes){ (const u8 *)CLEAR_SCREEN, strlen(CLEAR_SCREEN) }));
	return live_report_print(&arguments->live,
				 arguments->entries ?:
					 (size_t)MAX(size.ws_row - LINES_BESIDES_ROWS, 1),
				 MAX(size.ws_col, 1) - 1, out);
}

/* The last update comes early, if the tasks end or a signal stops the recorder. */
static struct error *print_updates(struct cli *cli, struct top_arguments *arguments)
{
	struct pollfd input = { STDIN_FILENO, POLLIN };
	struct live_report *live = &arguments->live;
	bool ended = false;

	for (unsigned int count = 0; !ended && count < (arguments->updates ?: UINT_MAX); count++) {
		while (!(ended = top_has_ended(live->top)) && live_report_milliseconds_left(live)) {
			if (wait_for_input(&input, live_report_milliseconds_left(live)))
				return NULL;
		}
		TRY(live_report_refresh(live));
		TRY(print_update(cli, arguments));
	}
	return NULL;
}

static struct error *read_arguments(struct cli *cli, struct top_arguments *arguments, int argc,
				    char **argv)
{
	struct record_options *record = &arguments->record.options;
	struct report_options *report = &arguments->report;

	report_options_init(report);
	report->children = config_flag(cli->config, "top.children", true);
	report->default_sort = "dso,symbol";
	report->group = CHOICE_NO;
	report->quiet = report->skip_empty = true;
	TRY(record_arguments_configure(&arguments->record));
	TRY(options_parse(&top_command, arguments, &argc, &argv));
	arguments->record.no_build_id = true;
	record_arguments_complete(&arguments->record);
	arguments->input.path = "top";
	TRY(input_complete(cli, &arguments->input));
	/* A download would hold up the display, and one worker keeps up with many CPUs. */
	arguments->input.session.symbols.debuginfod_urls = NULL;
	arguments->input.session.jobs = 1;
	record->output.path = "/dev/null";
	record->log = &cli->log;
	record->sysfs = getenv("SYSFS_PATH");
	TRY(choose_browser(cli, arguments->stdio, arguments->tui, &arguments->live.browses));
	if (arguments->live.browses)
		unused_options_warn(cli, "entries updates", "without --stdio");
	if (!record->sampling.call_graph.mode)
		unused_options_warn(cli, "children max-stack", "without -g or --call-graph");
	input_warn_of_source_options(cli, &report->sources,
				     arguments->live.browses ? NULL : "outside the browser");
	if (arguments->live.browses)
		arguments->annotation = annotate_configured_options(cli);
	record_warn_of_unused_options(&arguments->record);
	unused_settings_warn(cli);
	TRY(record_arguments_check(&arguments->record));
	/* A warning would be written over the browser's pages. */
	cli->quiet |= arguments->live.browses;
	return NULL;
}

static struct error *follow(struct cli *cli, struct top_arguments *arguments)
{
	CLEANUP(stall_watch_deinit) struct stall_watch watch = { .cli = cli };
	struct record_options *record = &arguments->record.options;
	struct live_report *live = &arguments->live;

	stall_watch_add(&watch, STDOUT_FILENO, "standard output");
	TRY(stall_watch_start(&watch, &record->supervision.echo_fd));

	struct error *error = live_report_start(live, record, &arguments->input.session);

	if (!error)
		error = live->browses ? browser_follow(live, arguments->annotation) :
					print_updates(cli, arguments);
	return error_first(live_report_stop(live), error);
}

static struct error *run(struct cli *cli, int argc, char **argv)
{
	struct top_arguments arguments = {
		.record.cli = cli,
		.live = { .options = &arguments.report, .delay = 2 * NSEC_PER_SEC },
	};
	struct record_options *record = &arguments.record.options;
	struct error *error = read_arguments(cli, &arguments, argc, argv) ?:
				      measuring_divert_signals(&record->supervision);

	if (!error) {
		error = follow(cli, &arguments);
		file_close(&record->supervision.signal_fd);
	}
	record_arguments_deinit(&arguments.record);
	return error;
}

const struct command top_command = {
	.name = "top",
	.summary = "Show where the running system spends its time, as it happens",
	.usage = "[OPTION...]",
	.options = options,
	.run = run,
};
