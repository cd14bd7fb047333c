#include <errno.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/config.h"
#include "cli/input.h"
#include "cli/record_options.h"
#include "tools/build_ids/collect.h"
#include "tools/record/recorder.h"
#include "views/attr_text.h"

#define SHELL_STATUS_OF_SIGNAL 128

static void recorder_close(struct recorder **recorder)
{
	recorder_destroy(*recorder);
}

/* Signals arrive through a descriptor, so no handler runs and no system call is interrupted. */
static struct error *divert_signals(struct record_options *options)
{
	static const int diverted[] = { SIGINT, SIGTERM, SIGCHLD, SIGUSR2, SIGPIPE, SIGXFSZ };
	struct sigaction hangup;
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(diverted); i++)
		sigaddset(&set, diverted[i]);
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&set, SIGHUP);
	/* If it were ignored, the command would leave no status. */
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &set, &options->command_signal_mask);
	options->signal_fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	return options->signal_fd < 0 ? error_os(errno, "signalfd") : NULL;
}

static void allow_signal(int number)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, number);
	signal(number, SIG_DFL);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
}

/* As perf does, end the way the command did, or else by the signal that stopped us. */
static void pass_on_status(struct cli *cli, const struct record_outcome *outcome)
{
	int fatal = outcome->signal;

	if (outcome->command_ended && WIFSIGNALED(outcome->wait_status))
		fatal = WTERMSIG(outcome->wait_status);
	else if (outcome->command_ended)
		cli->exit_status = WEXITSTATUS(outcome->wait_status);
	if (!fatal)
		return;
	cli->exit_status = SHELL_STATUS_OF_SIGNAL + fatal;
	prctl(PR_SET_DUMPABLE, 0); /* the crash was not ours */
	allow_signal(fatal);
	raise(fatal);
}

static struct error *show_attrs(const struct selection *selection)
{
	CLEANUP(buffer_deinit) struct buffer text = {};
	const struct recording none = {};

	vector_for_each(event, &selection->events) {
		struct attr attr = (*event)->attr;

		attr.size = attr_smallest_size(&attr);
		buffer_printf(&text, "%s: ", (*event)->name);
		attr_print(&none, &attr, (*event)->name, ": ", &text);
		buffer_char(&text, '\n');
	}
	TRY(buffer_check(&text));
	return file_write(STDERR_FILENO, "standard error", text.data, text.size);
}

/* In perf's words, which scripts look for. */
static void summarize(struct cli *cli, const struct record_outcome *outcome)
{
	const struct writer_totals *totals = &outcome->totals;

	if (cli->quiet || !outcome->path)
		return;
	fprintf(stderr, "[ perf record: Woken up %" PRIu64 " times to write data ]\n",
		outcome->wakeups);
	fprintf(stderr, "[ perf record: Captured and wrote %.3f MB %s (%" PRIu64 " samples)",
		(double)outcome->size / MIB, outcome->path, outcome->samples);
	if (totals->after_compression)
		fprintf(stderr, ", compressed (original %.3f MB, ratio is %.3f)",
			(double)totals->before_compression / MIB,
			(double)totals->before_compression / totals->after_compression);
	fputs(" ]\n", stderr);
	if (outcome->lost)
		log_warning(
			&cli->log,
			"lost %" PRIu64 " samples (%.1f%%), as they came faster than they could "
			"be written; try a larger -m, a lower -F or a faster disk",
			outcome->lost, 100.0 * outcome->lost / (outcome->lost + outcome->samples));
}

/* Only the finished file tells which of its objects need more than this machine has. */
static struct error *download_debug_files(struct cli *cli, const char *path)
{
	CLEANUP(input_close) struct session *session = NULL;
	struct input input = { .path = path, .quiet = cli->quiet, .verbosity = cli->verbosity };

	allow_signal(SIGINT);
	allow_signal(SIGTERM);
	TRY(input_open(cli, &input, &session));
	return cache_recording(session);
}

static bool is_pipe(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode);
}

static struct error *read_arguments(struct record_arguments *arguments, int argc, char **argv)
{
	struct record_options *options = &arguments->options;
	struct cli *cli = arguments->cli;

	TRY(record_arguments_configure(arguments));
	TRY(options_parse(&record_command, arguments, &argc, &argv));
	record_arguments_complete(arguments);
	cli->quiet = arguments->quiet;
	cli->verbosity = arguments->verbosity;
	options->log = &cli->log;
	options->sysfs = getenv("SYSFS_PATH");
	options->command = argc ? argv : NULL;
	options->command_line = cli->arguments;
	if (!options->output.path)
		options->output.path = is_pipe(STDOUT_FILENO) ? "-" : "perf.data";
	if (strcmp(options->output.path, "-") == 0 && isatty(STDOUT_FILENO))
		return error_create(ERROR_USAGE, "a recording is not for a terminal; redirect it");

	/* The command's environment is not ours to change, so this waits until it has run. */
	cli->debuginfod_urls = NULL;
	if (arguments->debuginfod && (!options->cache || strcmp(options->output.path, "-") == 0))
		log_warning(&cli->log, "nothing is downloaded with -o -, -N or -B");
	return NULL;
}

static struct error *record(struct record_arguments *arguments, struct record_outcome *outcome)
{
	CLEANUP(recorder_close) struct recorder *recorder = NULL;
	struct record_options *options = &arguments->options;
	struct cli *cli = arguments->cli;

	TRY(recorder_create(options, &recorder));
	if (cli->verbosity > 1)
		TRY(show_attrs(recorder_selection(recorder)));
	if (arguments->dry_run)
		return NULL;
	TRY(divert_signals(options));

	struct error *error = recorder_run(recorder, outcome);

	file_close(&options->signal_fd);
	TRY(error);
	summarize(cli, outcome);
	if (!arguments->debuginfod || !options->cache || strcmp(outcome->path, "-") == 0)
		return NULL;
	TRY(config_choose_debuginfod(arguments->debuginfod, &cli->debuginfod_urls));
	return cli->debuginfod_urls ? download_debug_files(cli, outcome->path) : NULL;
}

static struct error *run(struct cli *cli, int argc, char **argv)
{
	CLEANUP(record_arguments_deinit) struct record_arguments arguments = { .cli = cli };
	struct record_outcome outcome = {};

	TRY(read_arguments(&arguments, argc, argv));
	TRY(record(&arguments, &outcome));
	pass_on_status(cli, &outcome);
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
