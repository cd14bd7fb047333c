#include "cli/measuring.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/output_file.h"
#include "views/attr_text.h"

struct error *measuring_check_target(struct cli *cli, const struct target_options *target,
				     bool has_command)
{
	bool names_cpus = target->all_cpus || target->cpus;

	if (!target_names_tasks(target)) {
		if (target->per_thread && (names_cpus || target->cgroups || !has_command))
			return error_create(ERROR_USAGE,
					    "--per-thread needs a command, -p, -t or -u");
	} else if (target->cgroups) {
		return error_create(ERROR_USAGE,
				    "-G is for CPUs, so it cannot go with -p, -t or -u");
	} else if (names_cpus) {
		log_warning(&cli->log, "-p, -t and -u override -a and -C");
	}
	return NULL;
}

struct error *measuring_add_cgroups(struct cli *cli, struct target_options *target,
				    event_requests *events, const char *list)
{
	if (events->count)
		vector_last(events)->precedes_cgroups = true;
	if (target->cgroups)
		TRY_ALLOC(list = arena_format(&cli->arena, "%s,%s", target->cgroups, list));
	target->cgroups = list;
	return NULL;
}

struct error *measuring_add_filter(struct cli *cli, event_requests *events, const char *filter)
{
	if (!events->count)
		return error_create(ERROR_USAGE, "must follow an -e");

	struct event_request *request = vector_last(events);

	if (!request->filter) {
		request->filter = request->address_filter = filter;
		return NULL;
	}
	request->filter = arena_format(&cli->arena, "(%s) && (%s)", request->filter, filter);
	request->address_filter =
		arena_format(&cli->arena, "%s,%s", request->address_filter, filter);
	TRY_ALLOC(request->filter && request->address_filter);
	return NULL;
}

const char *measuring_default_output(void)
{
	struct stat status;

	return fstat(STDOUT_FILENO, &status) == 0 && S_ISFIFO(status.st_mode) ? "-" : "perf.data";
}

struct error *measuring_follow_links(struct cli *cli, const char **path)
{
	AUTO_FREE char *resolved = NULL;

	if (output_file_is_stream(*path))
		return NULL;
	TRY(output_file_resolve(*path, &resolved));
	TRY_ALLOC(*path = arena_string(&cli->arena, resolved));
	return NULL;
}

struct error *measuring_divert_signals(struct supervisor_options *supervision)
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
	sigprocmask(SIG_BLOCK, &set, &supervision->command_signal_mask);
	supervision->signal_fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	return supervision->signal_fd < 0 ? error_os(errno, "signalfd") : NULL;
}

void measuring_pass_on_status(struct cli *cli, const struct ending *ending)
{
	int fatal = ending->signal;

	if (ending->command_ended && WIFSIGNALED(ending->wait_status))
		fatal = WTERMSIG(ending->wait_status);
	else if (ending->command_ended)
		cli->exit_status = WEXITSTATUS(ending->wait_status);
	if (!fatal)
		return;
	cli->exit_status = SHELL_STATUS_OF_SIGNAL + fatal;
	prctl(PR_SET_DUMPABLE, 0); /* the crash was not ours */
	cli_die_by(fatal);
}

struct error *measuring_show_attrs(const struct selection *selection)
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
