#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/output_file.h"
#include "cli/measuring.h"
#include "cli/stalled_output.h"
#include "cli/stat_options.h"
#include "tools/stat/replay.h"

struct stat_output {
	struct stat_arguments *arguments;
	int fd;
	const char *name;
};

static void stat_output_close(struct stat_output *output)
{
	if (output->arguments->path)
		file_close(&output->fd);
}

static void stat_close(struct stat_session **session)
{
	stat_destroy(*session);
}

/* It is written in place, since others read its intervals while it grows. */
static struct error *open_output(struct stat_output *output)
{
	const struct stat_arguments *arguments = output->arguments;

	if (!arguments->path) {
		output->fd =
			arguments->log_fd ? (int)MIN(arguments->log_fd, INT_MAX) : STDERR_FILENO;
		output->name = arguments->log_fd ? "--log-fd" : "standard error";
		return fcntl(output->fd, F_GETFL) < 0 ? error_os(errno, "%s", output->name) : NULL;
	}
	output->name = arguments->path;
	if (!arguments->appends && output_file_is_stream(arguments->path)) {
		CLEANUP(output_file_deinit) struct output_file stream = {};

		TRY(output_file_open(&stream, arguments->path, 0));
		output->fd = file_take(&stream.fd);
		return NULL;
	}
	output->fd =
		open(arguments->path,
		     O_WRONLY | O_CREAT | O_CLOEXEC | (arguments->appends ? O_APPEND : O_TRUNC),
		     CLI_OUTPUT_MODE);
	return output->fd < 0 ? error_os(errno, "cannot write %s", arguments->path) : NULL;
}

static struct error *write_date(const struct stat_output *output)
{
	CLEANUP(buffer_deinit) struct buffer text = {};
	char date[sizeof("Wed Jun 30 21:49:08 1993\n")];
	time_t now = time(NULL);

	buffer_printf(&text, "# started on %s\n", ctime_r(&now, date) ?: "\n");
	return buffer_check(&text) ?: file_write(output->fd, output->name, text.data, text.size);
}

static const char *describe_subject(const struct stat_arguments *arguments,
				    const struct target *target)
{
	CLEANUP(buffer_deinit) struct buffer words = {};
	const struct target_options *typed = &arguments->options.target;
	struct arena *arena = &arguments->cli->arena;

	if (typed->pids || typed->tids)
		return arena_format(arena, "%s id '%s'", typed->pids ? "process" : "thread",
				    typed->pids ?: typed->tids);
	if (target->kind != TARGET_COMMAND)
		return typed->cpus && !typed->all_cpus ?
			       arena_format(arena, "'CPU(s) %s'", typed->cpus) :
			       "'system wide'";
	for (char *const *word = arguments->options.supervision.command; *word; word++)
		buffer_printf(&words, "%s%s", words.size ? " " : "", *word);
	return arena_format(arena, "'%s'", buffer_terminate(&words));
}

static struct error *show(void *context, const struct stat_table *table)
{
	CLEANUP(buffer_deinit) struct buffer text = {};
	struct stat_output *output = context;
	struct stat_layout *layout = &output->arguments->layout;

	if (output->arguments->hides_table)
		return NULL;
	if (!layout->subject)
		TRY_ALLOC(layout->subject = describe_subject(output->arguments, table->target));
	stat_layout_print(layout, table, &text);
	return buffer_check(&text) ?: file_write(output->fd, output->name, text.data, text.size);
}

/* Unlike `record`, perf's `stat` outlives a command that a signal has ended. */
static void pass_on_status(struct cli *cli, const struct ending *ending, char *const *command)
{
	if (ending->signal) {
		measuring_pass_on_status(cli, &(struct ending){ .signal = ending->signal });
	} else if (ending->command_ended && WIFSIGNALED(ending->wait_status)) {
		log_note(&cli->log, "%s: %s", command[0], strsignal(WTERMSIG(ending->wait_status)));
		cli->exit_status = SHELL_STATUS_OF_SIGNAL + WTERMSIG(ending->wait_status);
	} else {
		measuring_pass_on_status(cli, ending);
	}
}

static struct error *count(struct stat_arguments *arguments, struct ending *ending)
{
	CLEANUP(stat_output_close) struct stat_output output = { arguments, -1 };
	CLEANUP(stat_close) struct stat_session *session = NULL;
	CLEANUP(stall_watch_deinit) struct stall_watch watch = { .cli = arguments->cli };
	struct stat_options *options = &arguments->options;

	options->show = show;
	options->context = &output;
	TRY(stat_create(options, &session));
	if (arguments->verbosity > 1)
		TRY(measuring_show_attrs(stat_selection(session)));
	TRY(open_output(&output));
	if (arguments->path && !arguments->layout.json && !arguments->quiet)
		TRY(write_date(&output));
	if (!arguments->hides_table)
		stall_watch_add(&watch, output.fd, output.name);
	if (options->recording)
		TRY(stall_watch_add_recording(&watch, options->recording));
	TRY(measuring_divert_signals(&options->supervision));

	struct error *error = stall_watch_start(&watch, &options->supervision.echo_fd) ?:
				      stat_run(session, ending);

	file_close(&options->supervision.signal_fd);
	return error;
}

/* By its command line, as in perf. */
static const char *describe_recording(const struct recording *recording, struct arena *arena)
{
	CLEANUP(buffer_deinit) struct buffer words = {};
	struct recorded_command command = recording_command(recording);

	if (recording->form == RECORDING_PIPE)
		return "'pipe'";
	for (const char *word; (word = recorded_command_next(&command));)
		buffer_printf(&words, "%s%s", words.size ? " " : "", word);
	return arena_format(arena, "'%s'", words.size ? buffer_terminate(&words) : recording->path);
}

static struct error *show_replayed(void *context, const struct stat_table *table)
{
	struct stat_output *output = context;

	output->arguments->layout.has_intervals = table->is_interval;
	return show(output, table);
}

static struct error *replay(struct stat_arguments *arguments, struct recording *recording)
{
	CLEANUP(stat_output_close) struct stat_output output = { arguments, -1 };
	const struct aggregation *aggregation = &arguments->options.aggregation;
	const struct replay_options options = {
		.aggregation = aggregation->kind == AGGREGATE_ALL ? NULL : aggregation,
		.no_scaling = arguments->options.no_scaling,
		.show = show_replayed,
		.context = &output,
	};

	if (!recording_has_counts(recording))
		return error_create(
			ERROR_UNSUPPORTED,
			"%s is not from `stat record`; for samples, use `perfsym report`",
			recording->path);
	if (arguments->path)
		TRY(output_file_spare_input(arguments->path, recording->path));
	TRY_ALLOC(arguments->layout.subject =
			  describe_recording(recording, &arguments->cli->arena));
	TRY(open_output(&output));
	return stat_replay(recording, &options);
}

static struct error *report(struct stat_arguments *arguments)
{
	struct input *input = &arguments->input;
	struct recording *recording;

	input->quiet = arguments->quiet;
	TRY(input_complete(arguments->cli, input));
	TRY(recording_open(input->path, &input->session.recording, &recording));

	struct error *error = replay(arguments, recording);

	recording_close(recording);
	return error;
}

static struct error *run(struct cli *cli, int argc, char **argv)
{
	CLEANUP(stat_arguments_deinit) struct stat_arguments arguments = { .cli = cli };
	struct ending ending = {};

	TRY(stat_arguments_read(&arguments, argc, argv));
	if (arguments.replays)
		return report(&arguments);
	TRY(count(&arguments, &ending));
	pass_on_status(cli, &ending, arguments.options.supervision.command);
	return NULL;
}

const struct command stat_command = {
	.name = "stat",
	.summary = "Count events, such as cycles and page faults",
	.usage = "[record] [OPTION...] [--] [COMMAND [ARGUMENT...]] | report [-i FILE] [OPTION...]",
	.options = stat_cli_options,
	.takes_operands = true,
	.options_end_at_operand = true,
	.run = run,
};
