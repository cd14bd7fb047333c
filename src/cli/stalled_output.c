#include "cli/stalled_output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define PATIENCE_MS 2000
#define PROC_PATH_SIZE 64

/* As any other end of a measurement does. */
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

static bool is_full(int fd)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, 0) == 0;
}

static int take_pending_signal(const struct stall_watch *watch)
{
	struct signalfd_siginfo info;

	return read(watch->signals, &info, sizeof(info)) == sizeof(info) ? (int)info.ssi_signo : 0;
}

static void die_if_stalled(struct stall_watch *watch, int number)
{
	for (size_t i = 0; i < watch->output_count; i++) {
		const struct watched_output *output = &watch->outputs[i];

		if (!is_full(output->fd))
			continue;
		number = number ?: take_pending_signal(watch);
		if (!number)
			return;
		if (!is_full(STDERR_FILENO))
			log_warning(&watch->cli->log, "%s is not being read, so it is cut short",
				    output->name);
		end_command();
		cli_die_by(number);
	}
}

static void *watch_over(void *context)
{
	struct stall_watch *watch = context;
	struct pollfd polled[] = { { .fd = watch->messages[0], .events = POLLIN },
				   { .fd = watch->signals, .events = POLLIN } };
	u8 echoed = 0;

	while (echoed || poll(polled, ARRAY_SIZE(polled), -1)) {
		if (poll(polled, 1, PATIENCE_MS) <= 0)
			die_if_stalled(watch, echoed);
		else if (read(watch->messages[0], &echoed, 1) != 1 || !echoed)
			break;
	}
	return NULL;
}

void stall_watch_add(struct stall_watch *watch, int fd, const char *name)
{
	struct stat status;

	if (fstat(fd, &status) == 0 && !S_ISREG(status.st_mode))
		watch->outputs[watch->output_count++] = (struct watched_output){ fd, name };
}

struct error *stall_watch_add_recording(struct stall_watch *watch, const char *path)
{
	if (!output_file_is_stream(path))
		return NULL;
	TRY(output_file_open(&watch->recording, path, 0));
	stall_watch_add(watch, watch->recording.fd, watch->recording.path);
	return NULL;
}

static void close_descriptors(struct stall_watch *watch)
{
	file_close(&watch->signals);
	file_close(&watch->messages[0]);
	file_close(&watch->messages[1]);
}

struct error *stall_watch_start(struct stall_watch *watch, int *echo_fd)
{
	sigset_t ending;

	if (!watch->output_count)
		return NULL;
	sigemptyset(&ending);
	sigaddset(&ending, SIGINT);
	sigaddset(&ending, SIGTERM);
	sigaddset(&ending, SIGHUP);
	watch->signals = signalfd(-1, &ending, SFD_NONBLOCK | SFD_CLOEXEC);
	watch->messages[0] = watch->messages[1] = -1;

	int failure = watch->signals < 0 || pipe2(watch->messages, O_CLOEXEC) ?
			      errno :
			      pthread_create(&watch->thread, NULL, watch_over, watch);

	if (failure) {
		close_descriptors(watch);
		return error_os(failure, "cannot watch over %s", watch->outputs[0].name);
	}
	watch->running = true;
	if (echo_fd)
		*echo_fd = watch->messages[1];
	return NULL;
}

void stall_watch_deinit(struct stall_watch *watch)
{
	if (watch->running) {
		error_destroy(file_write(watch->messages[1], "a pipe", &(u8){ 0 }, 1));
		pthread_join(watch->thread, NULL);
		close_descriptors(watch);
	}
	output_file_deinit(&watch->recording);
}
