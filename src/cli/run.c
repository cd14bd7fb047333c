#include <unistd.h>

#include "base/file.h"
#include "base/output_file.h"
#include "cli/measuring.h"
#include "cli/page_job.h"
#include "cli/record.h"
#include "views/synopsis.h"

/* Enough for a program that runs for a second, and out of step with periodic work. */
#define RUN_FREQUENCY 999

struct run_options {
	struct record_arguments record;
	const char *page;
};

static const struct cli_option options[] = {
	OPTION_STRING(0, "page", struct run_options, page, "FILE",
		      "where to write the page (perf.html)"),
	OPTION_FLAG(0, "runtimes", struct run_options, record.runtimes,
		    "ask runtimes to name their functions; on unless --no-runtimes is given"),
	OPTION_FLAG(0, "wall", struct run_options, record.wall,
		    "account for waiting too; on unless --no-wall is given"),
	OPTION_GROUP(struct run_options, record, record_cli_options),
	{},
};

static struct error *read_arguments(struct run_options *values, int argc, char **argv)
{
	struct record_arguments *record = &values->record;
	struct sampling_options *sampling = &record->options.sampling;

	TRY(record_arguments_configure(record));
	sampling->call_graph = (struct call_graph){ .mode = CALL_GRAPH_AUTO };
	record->call_graph = record->wall = record->runtimes = true;
	record->options.output.path = "perf.data";
	TRY(options_parse(&run_command, values, &argc, &argv));
	if (!argc && !target_names_tasks(&record->options.target) &&
	    !record->options.target.all_cpus)
		return error_create(ERROR_USAGE, "name a program to run, or a process with -p");
	if (output_file_is_stream(record->options.output.path) ||
	    switches_output(&record->options.switching))
		return error_create(ERROR_USAGE,
				    "run reads its recording back, so it needs one file");
	if (!sampling->frequency && !sampling->period)
		sampling->frequency = RUN_FREQUENCY;
	record->wall &= !record->off_cpu;
	return record_prepare(record, argc, argv);
}

static struct error *print_synopsis(struct cli *cli, struct input input)
{
	const struct profile_options by_function = { .call_chains = true, .by_function = true };
	CLEANUP(input_close) struct session *session = NULL;
	CLEANUP(profile_deinit) struct profile profile = {};
	CLEANUP(buffer_deinit) struct buffer text = {};

	input.no_inline = input.hide_interpreter = input.merge_tiers = true;
	TRY(input_open(cli, &input, &session));
	TRY(profile_collect(session, &by_function, &profile));
	buffer_char(&text, '\n');
	TRY(synopsis_print(&profile, &session->tally, &text));
	return file_write(STDERR_FILENO, "standard error", text.data, text.size);
}

/* Reading for the page also gives the advice on names and stacks. */
static struct error *write_page(struct cli *cli, const struct run_options *values,
				struct input input)
{
	char *const *command = values->record.options.supervision.command;
	CLEANUP(page_job_deinit)
	struct page_job job = {
		.merging = { .input = input,
			     .output = values->page,
			     .title = command ? base_name(*command) : NULL },
		.source = true,
	};

	job.merging.input.merge_tiers = true;
	TRY(merging_add_path(&job.merging, input.path));
	TRY(page_job_run(cli, &job));
	log_note(&cli->log, "wrote %s and %s", input.path, values->page);
	return NULL;
}

static struct error *show(struct cli *cli, const struct run_options *values, const char *path)
{
	const struct record_arguments *record = &values->record;
	struct input input = {
		.path = path,
		.quiet = record->quiet,
		.verbosity = record->verbosity,
		.session.clock = record->options.waiting ? CLOCK_WALL : CLOCK_ON_CPU,
	};

	cli_allow_signal(SIGINT);
	cli_allow_signal(SIGTERM);
	if (!record->quiet)
		TRY(print_synopsis(cli, input));
	return write_page(cli, values, input);
}

static struct error *run_and_show(struct cli *cli, struct run_options *values, int argc,
				  char **argv)
{
	struct record_outcome outcome = {};

	TRY(read_arguments(values, argc, argv));
	TRY(record_make(&values->record, &outcome));
	if (outcome.path)
		TRY(show(cli, values, outcome.path));
	measuring_pass_on_status(cli, &outcome.ending);
	return NULL;
}

static struct error *run(struct cli *cli, int argc, char **argv)
{
	struct run_options values = { .record.cli = cli, .page = "perf.html" };
	struct error *error = run_and_show(cli, &values, argc, argv);

	record_arguments_deinit(&values.record);
	return error;
}

const struct command run_command = {
	.name = "run",
	.summary = "Run a program, and show where it spent its time",
	.usage = "[OPTION...] [--] PROGRAM [ARGUMENT...]",
	.options = options,
	.takes_operands = true,
	.options_end_at_operand = true,
	.run = run,
};
