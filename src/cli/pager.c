#include "cli/pager.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/config.h"

/* less quits at once if one screen is enough, leaves the text there, and does not fold lines. */
#define SHELL_SCRIPT "export LESS=\"${LESS-FRSX}\"; exec /bin/sh -c \"$1\""
#define PATIENCE_MS 1000

static const int fatal_signals[] = { SIGINT, SIGQUIT, SIGTERM, SIGHUP };
static volatile sig_atomic_t pager_pid;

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

/*
 * The shell must not take the terminal back while the pager is still on it. The keyboard's signals
 * reach the pager too, and are its own to answer. Any other ends it, as it ends us.
 */
static void wait_and_die(int number, siginfo_t *info, UNUSED void *context)
{
	bool from_keyboard = info->si_code == SI_KERNEL && number != SIGHUP;
	/* The pager gets its end of input, and no other thread's file can get these numbers. */
	int unwritable = open("/dev/null", O_RDONLY | O_CLOEXEC);

	dup2(unwritable, STDOUT_FILENO);
	dup2(unwritable, STDERR_FILENO);
	if (pager_pid && from_keyboard) {
		waitpid(pager_pid, NULL, 0);
	} else if (pager_pid) {
		kill(pager_pid, SIGTERM);
		for (int ms = 0; ms < PATIENCE_MS && !waitpid(pager_pid, NULL, WNOHANG); ms++)
			poll(NULL, 0, 1);
	}
	signal(number, SIG_DFL);
	raise(number);
}

static void catch_unless_ignored(int number)
{
	struct sigaction action;

	if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN) {
		action = (struct sigaction){ .sa_sigaction = wait_and_die, .sa_flags = SA_SIGINFO };
		sigaction(number, &action, NULL);
	}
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
	pager_pid = pager->pid;
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
		catch_unless_ignored(fatal_signals[i]);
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
	pager_pid = 0;
	*pager = (struct pager){};
}

struct error *choose_browser(const struct cli *cli, bool stdio, bool tui, bool *browses)
{
	const char *terminal = getenv("TERM");
	bool possible = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && terminal &&
			strcmp(terminal, "dumb") != 0;

	*browses = possible && !stdio && (tui || !cli->no_browser);
	if (tui && !stdio && !possible)
		return error_create(ERROR_USAGE, "--tui needs a terminal for its input and output");
	if (*browses)
		setlocale(LC_CTYPE, "");
	return NULL;
}
