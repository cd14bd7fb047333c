#include "events/workload.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXIT_NOT_RUN 127

__attribute__((noreturn)) static void run_child(int channel, char *const *command,
						const sigset_t *signal_mask, bool stdout_is_taken)
{
	char go;

	prctl(PR_SET_NAME, WORKLOAD_NAME);
	if (stdout_is_taken)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	sigprocmask(SIG_SETMASK, signal_mask, NULL);
	if (read(channel, &go, sizeof(go)) == sizeof(go)) {
		execvp(command[0], command);

		int errnum = errno;

		send(channel, &errnum, sizeof(errnum), MSG_NOSIGNAL);
	}
	_exit(EXIT_NOT_RUN);
}

struct error *workload_prepare(struct workload *workload, char *const *command,
			       const sigset_t *signal_mask, bool stdout_is_taken)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_os(errno, "cannot start %s", command[0]);

	pid_t pid = fork();
	int errnum = errno;

	if (pid <= 0)
		close(ends[0]);
	if (!pid)
		run_child(ends[1], command, signal_mask, stdout_is_taken);
	close(ends[1]);
	if (pid < 0)
		return error_os(errnum, "cannot start %s", command[0]);
	*workload = (struct workload){ .pid = pid, .name = command[0], .channel = ends[0] };
	return NULL;
}

void workload_start(struct workload *workload)
{
	/* This fails if a signal has ended the child, which its status then tells. */
	send(workload->channel, "", 1, MSG_NOSIGNAL);
	workload->started = true;
}

struct error *workload_check_exec(const struct workload *workload)
{
	int errnum;

	if (workload->started &&
	    recv(workload->channel, &errnum, sizeof(errnum), MSG_DONTWAIT) == sizeof(errnum))
		return error_os(errnum, "cannot run %s", workload->name);
	return NULL;
}

static u64 nanoseconds(struct timeval time)
{
	return time.tv_sec * NSEC_PER_SEC + time.tv_usec * NSEC_PER_USEC;
}

bool workload_has_ended(struct workload *workload)
{
	struct rusage usage = {};

	if (!workload->pid || workload->ended)
		return workload->ended;
	workload->ended = wait4(workload->pid, &workload->wait_status, WNOHANG, &usage) != 0;
	workload->user_time = nanoseconds(usage.ru_utime);
	workload->system_time = nanoseconds(usage.ru_stime);
	return workload->ended;
}

void workload_deinit(struct workload *workload)
{
	if (!workload->pid)
		return;
	close(workload->channel);
	if (!workload->started && !workload->ended)
		waitpid(workload->pid, NULL, 0);
	*workload = (struct workload){};
}
