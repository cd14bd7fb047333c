#include "cli/record.h"

#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/config.h"
#include "cli/input.h"
#include "cli/measuring.h"
#include "cli/runtime_settings.h"
#include "cli/stalled_output.h"
#include "cli/unused.h"
#include "tools/build_ids/collect.h"

static void recorder_close(struct recorder **recorder)
{
	recorder_destroy(*recorder);
}

/* In perf's words, which scripts look for. */
static void summarize(struct cli *cli, const struct record_outcome *outcome)
{
	const struct writer_totals *totals = &outcome->totals;
	const struct sampler_totals *sampled = &outcome->sampled;

	if (cli->quiet || !outcome->path)
		return;
	fprintf(stderr, "[ perf record: Woken up %" PRIu64 " times to write data ]\n",
		sampled->wakeups);
	fprintf(stderr, "[ perf record: Captured and wrote %.3f MB %s (%" PRIu64 " samples)",
		(double)outcome->size / MIB, outcome->path, sampled->samples);
	if (totals->after_compression)
		fprintf(stderr, ", compressed (original %.3f MB, ratio is %.3f)",
			(double)totals->before_compression / MIB,
			(double)totals->before_compression / totals->after_compression);
	fputs(" ]\n", stderr);
}

static void report_lost(struct cli *cli, const struct sampler_totals *sampled)
{
	if (sampled->lost)
		log_loss(&cli->log,
			 "lost %" PRIu64 " samples (%.1f%%), as they came faster than they could "
			 "be written; try a larger -m, a lower -F or a faster disk",
			 sampled->lost, 100.0 * sampled->lost / (sampled->lost + sampled->samples));
}

/* Only the finished file tells which of its objects need more than this machine has. */
static struct error *download_debug_files(struct cli *cli, const char *path)
{
	CLEANUP(input_close) struct session *session = NULL;
	struct input input = { .path = path, .quiet = cli->quiet, .verbosity = cli->verbosity };

	cli_allow_signal(SIGINT);
	cli_allow_signal(SIGTERM);
	TRY(input_open(cli, &input, &session));
	return cache_recording(session);
}

/* A directory's name may end with slashes, after which nothing could be appended to it. */
static struct error *drop_slashes(struct cli *cli, const char **path)
{
	size_t length = strlen(*path);

	while (length > 1 && (*path)[length - 1] == '/')
		length--;
	TRY_ALLOC(*path = arena_format(&cli->arena, "%.*s", (int)length, *path));
	return NULL;
}

void record_warn_of_unused_options(const struct record_arguments *arguments)
{
	const struct sampling_options *sampling = &arguments->options.sampling;
	struct cli *cli = arguments->cli;
	bool has_chains = sampling->call_graph.mode;

	vector_for_each(request, &arguments->options.events)
		has_chains |= strstr(request->list, "call-graph=") != NULL;
	if (!has_chains)
		unused_options_warn(cli, "user-callchains kernel-callchains",
				    "without -g or --call-graph");
	if (!arguments->options.supervision.command ||
	    target_names_tasks(&arguments->options.target))
		unused_options_warn(cli, "runtimes", "on programs that are running already");
	if (sampling->period)
		unused_options_warn(cli, "strict-freq", "with --count");
}

struct error *record_prepare(struct record_arguments *arguments, int argc, char **argv)
{
	struct record_options *options = &arguments->options;
	struct cli *cli = arguments->cli;

	record_arguments_complete(arguments);
	cli->quiet = arguments->quiet;
	cli->strict |= arguments->strict;
	cli->verbosity = arguments->verbosity;
	options->log = &cli->log;
	options->sysfs = getenv("SYSFS_PATH");
	options->supervision.command = argc ? argv : NULL;
	options->command_line = cli->arguments;
	if (!options->output.path)
		options->output.path = measuring_default_output();
	if (options->threads || options->kcore)
		TRY(drop_slashes(cli, &options->output.path));
	TRY(measuring_follow_links(cli, &options->output.path));
	options->supervision.stdout_is_taken = output_file_is_standard(options->output.path);
	TRY(record_arguments_check(arguments));
	record_warn_of_unused_options(arguments);
	unused_settings_warn(cli);

	/* The command's environment is not ours to change, so this waits until it has run. */
	cli->debuginfod_urls = NULL;
	if (arguments->debuginfod && (!options->cache || options->supervision.stdout_is_taken))
		log_warning(&cli->log, "nothing is downloaded with -o -, -N or -B");
	return NULL;
}

struct error *record_make(struct record_arguments *arguments, struct record_outcome *outcome)
{
	struct runtime_settings settings = {};
	CLEANUP(recorder_close) struct recorder *recorder = NULL;
	CLEANUP(stall_watch_deinit) struct stall_watch watch = { .cli = arguments->cli };
	struct record_options *options = &arguments->options;
	struct cli *cli = arguments->cli;

	TRY(recorder_create(options, &recorder));
	if (cli->verbosity > 1)
		TRY(measuring_show_attrs(recorder_selection(recorder)));
	if (arguments->dry_run)
		return NULL;
	if (arguments->runtimes)
		TRY(runtime_settings_apply(&settings, options));
	TRY(stall_watch_add_recording(&watch, options->output.path));
	TRY(measuring_divert_signals(&options->supervision));
	TRY(stall_watch_start(&watch, NULL));

	struct error *error = recorder_run(recorder, outcome);

	file_close(&options->supervision.signal_fd);
	runtime_settings_clear_up(&settings, options, recorder);
	TRY(error);
	if (outcome->path)
		TRY_ALLOC(outcome->path = arena_string(&cli->arena, outcome->path));
	if (cli->command == &record_command)
		summarize(cli, outcome);
	report_lost(cli, &outcome->sampled);
	if (!arguments->debuginfod || !options->cache || output_file_is_stream(outcome->path))
		return NULL;
	TRY(config_choose_debuginfod(arguments->debuginfod, &cli->debuginfod_urls));
	return cli->debuginfod_urls ? download_debug_files(cli, outcome->path) : NULL;
}

static struct error *run(struct cli *cli, int argc, char **argv)
{
	CLEANUP(record_arguments_deinit) struct record_arguments arguments = { .cli = cli };
	struct record_outcome outcome = {};

	TRY(record_arguments_configure(&arguments));
	TRY(options_parse(&record_command, &arguments, &argc, &argv));
	TRY(record_prepare(&arguments, argc, argv));
	TRY(record_make(&arguments, &outcome));
	measuring_pass_on_status(cli, &outcome.ending);
	return NULL;
}

const struct command record_command = {
	.name = "record",
	.summary = "Record a profile, and save the files that naming it takes",
	.usage = "[OPTION...] [--] [COMMAND [ARGUMENT...]]",
	.options = record_cli_options,
	.takes_operands = true,
	.options_end_at_operand = true,
	.run = run,
};
