#include "cli/stalled_output.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define PATIENCE_MS 2000
#define PROC_PATH_SIZE 64

/* As any other end of a recording does. */
static void end_command(void)
{
	CLEANUP(buffer_deinit) struct buffer children = {};
	char path[PROC_PATH_SIZE];
	u64 pid;

	snprintf(path, sizeof(path), "/proc/self/task/%d/children", getpid());
	error_destroy(file_read(path, KIB, &children));

	struct text rest = text_from_file(buffer_bytes(&children));

	while (text_decimal(&rest, &pid))
		kill((pid_t)pid, SIGTERM);
}

static void die_if_stalled(struct stall_watch *watch)
{
	struct pollfd output = { .fd = watch->output.fd, .events = POLLOUT };
	struct pollfd errors = { .fd = STDERR_FILENO, .events = POLLOUT };
	struct signalfd_siginfo info;

	if (poll(&output, 1, 0) || read(watch->signals, &info, sizeof(info)) != sizeof(info))
		return;
	if (poll(&errors, 1, 0))
		log_warning(&watch->cli->log, "%s is not being read, so the recording is cut short",
			    watch->output.path);
	end_command();
	cli_die_by((int)info.ssi_signo);
}

static void *watch_over(void *context)
{
	struct stall_watch *watch = context;
	struct pollfd polled[] = { { .fd = watch->stop, .events = POLLIN },
				   { .fd = watch->signals, .events = POLLIN } };

	while (poll(polled, ARRAY_SIZE(polled), -1) && poll(polled, 1, PATIENCE_MS) <= 0)
		die_if_stalled(watch);
	return NULL;
}

struct error *stall_watch_open(struct stall_watch *watch, struct cli *cli, const char *path)
{
	*watch = (struct stall_watch){ .cli = cli, .signals = -1, .stop = -1 };
	return output_file_is_stream(path) ? output_file_open(&watch->output, path, 0) : NULL;
}

struct error *stall_watch_start(struct stall_watch *watch)
{
	sigset_t ending;

	if (!watch->output.path)
		return NULL;
	sigemptyset(&ending);
	sigaddset(&ending, SIGINT);
	sigaddset(&ending, SIGTERM);
	sigaddset(&ending, SIGHUP);
	watch->signals = signalfd(-1, &ending, SFD_NONBLOCK | SFD_CLOEXEC);
	watch->stop = eventfd(0, EFD_CLOEXEC);

	int failure = watch->signals < 0 || watch->stop < 0 ?
			      errno :
			      pthread_create(&watch->thread, NULL, watch_over, watch);

	watch->running = !failure;
	return failure ? error_os(failure, "cannot watch over %s", watch->output.path) : NULL;
}

void stall_watch_deinit(struct stall_watch *watch)
{
	if (!watch->cli)
		return;
	if (watch->running) {
		eventfd_write(watch->stop, 1);
		pthread_join(watch->thread, NULL);
	}
	file_close(&watch->signals);
	file_close(&watch->stop);
	output_file_deinit(&watch->output);
}
