#include "cli/cli.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/advice/advice.h"

#define ERASE_LINE "\r\033[K"

static bool is_shown(const struct cli *cli, enum log_level level)
{
	if (cli->quiet)
		return false;
	if (level == LOG_VERBOSE)
		return cli->verbosity;
	return level != LOG_PROGRESS || isatty(STDERR_FILENO);
}

/* Also guards `progress_shown` and `first_loss`. */
static pthread_mutex_t stderr_lock = PTHREAD_MUTEX_INITIALIZER;

static void erase_progress(struct cli *cli)
{
	if (cli->progress_shown)
		fputs(ERASE_LINE, stderr);
	cli->progress_shown = false;
}

static void note_loss(struct cli *cli, const char *message)
{
	pthread_mutex_lock(&stderr_lock);
	if (!*cli->first_loss)
		snprintf(cli->first_loss, sizeof(cli->first_loss), "%s", message);
	pthread_mutex_unlock(&stderr_lock);
}

static void write_log(void *context, enum log_level level, const char *message)
{
	CLEANUP(buffer_deinit) struct buffer line = {};
	struct cli *cli = context;

	if (level == LOG_LOSS)
		note_loss(cli, message);
	if (!is_shown(cli, level))
		return;
	if (level != LOG_PROGRESS)
		buffer_string(&line, level <= LOG_WARNING ? "perfsym: warning: " : "perfsym: ");
	buffer_printable(&line, message);
	if (level != LOG_PROGRESS)
		buffer_char(&line, '\n');

	pthread_mutex_lock(&stderr_lock);
	erase_progress(cli);
	fputs(buffer_terminate(&line), stderr);
	cli->progress_shown = level == LOG_PROGRESS && *message;
	pthread_mutex_unlock(&stderr_lock);
}

void cli_log_init(struct cli *cli)
{
	cli->log = (struct log){ .write = write_log, .context = cli, .advise = advice_for_reason };
}

static struct error *write_stdout(void *cli, struct bytes output)
{
	pthread_mutex_lock(&stderr_lock);
	erase_progress(cli);
	pthread_mutex_unlock(&stderr_lock);
	return file_write(STDOUT_FILENO, "standard output", output.data, output.size);
}

struct sink cli_stdout(struct cli *cli)
{
	/* If it is a pipe, the reader and we then wake each other far less often. */
	fcntl(STDOUT_FILENO, F_SETPIPE_SZ, (int)MIB);
	return (struct sink){ write_stdout, cli };
}

struct error *cli_flush(struct cli *cli, struct buffer *output)
{
	TRY(buffer_check(output));
	TRY(write_stdout(cli, buffer_bytes(output)));
	output->size = 0;
	return NULL;
}

void cli_allow_signal(int number)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, number);
	signal(number, SIG_DFL);
	pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

void cli_die_by(int number)
{
	cli_allow_signal(number);
	raise(number);
}
