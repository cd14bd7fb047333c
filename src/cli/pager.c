#include "cli/pager.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/config.h"

/* less quits at once if one screen is enough, leaves the text there, and does not fold lines. */
#define SHELL_SCRIPT "export LESS=\"${LESS-FRSX}\"; eval \"$1\""

static const int fatal_signals[] = { SIGINT, SIGQUIT, SIGTERM, SIGHUP };

/* NULL for none. */
static const char *choose_pager(const struct cli *cli)
{
	const char *choices[] = {
		getenv("PERF_PAGER"),
		config_get(cli->config, "core.pager"),
		getenv("PAGER"),
		access("/usr/bin/pager", X_OK) == 0 ? "/usr/bin/pager" : NULL,
		access("/usr/bin/less", X_OK) == 0 ? "/usr/bin/less" : NULL,
	};

	for (size_t i = 0; i < ARRAY_SIZE(choices); i++) {
		if (choices[i])
			return *choices[i] && strcmp(choices[i], "cat") != 0 ? choices[i] : NULL;
	}
	return NULL;
}

/* The shell must not take the terminal back while the pager is still on it. */
static void wait_and_die(int number)
{
	close(STDOUT_FILENO);
	close(STDERR_FILENO);
	while (wait(NULL) > 0)
		;
	signal(number, SIG_DFL);
	raise(number);
}

static struct error *spawn_pager(const char *command, int input, pid_t *pid)
{
	char *arguments[] = { "sh", "-c", SHELL_SCRIPT, "pager", (char *)command, NULL };
	posix_spawn_file_actions_t actions;
	int failure = posix_spawn_file_actions_init(&actions);

	if (failure)
		return error_no_memory();
	failure = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	if (!failure)
		failure = posix_spawn(pid, "/bin/sh", &actions, NULL, arguments, environ);
	posix_spawn_file_actions_destroy(&actions);
	return failure ? error_os(failure, "cannot start the pager '%s'", command) : NULL;
}

/* Returns a copy of what `fd` was, or -1 if it is left alone. */
static int redirect(int fd, int to)
{
	int copy = isatty(fd) ? fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;

	if (copy >= 0)
		dup2(to, fd);
	return copy;
}

static void restore(int fd, int copy)
{
	if (copy < 0)
		return;
	dup2(copy, fd);
	close(copy);
}

struct error *pager_open(struct cli *cli, struct pager *pager)
{
	const char *command = !cli->no_pager && isatty(STDOUT_FILENO) ? choose_pager(cli) : NULL;
	int ends[2];

	if (!command)
		return NULL;
	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_os(errno, "cannot create a pipe to the pager");

	AUTO_CLOSE int reading = ends[0];
	AUTO_CLOSE int writing = ends[1];

	log_progress(&cli->log, "%s", "");
	TRY(spawn_pager(command, reading, &pager->pid));
	pager->terminal = redirect(STDOUT_FILENO, writing);
	pager->errors = redirect(STDERR_FILENO, writing);
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
		signal(fatal_signals[i], wait_and_die);
	return NULL;
}

void pager_close(struct pager *pager)
{
	if (!pager->pid)
		return;
	restore(STDOUT_FILENO, pager->terminal);
	restore(STDERR_FILENO, pager->errors);
	while (waitpid(pager->pid, NULL, 0) < 0 && errno == EINTR)
		;
	*pager = (struct pager){};
}
