#include "events/supervisor.h"

#include <sys/signalfd.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

enum {
	POLL_SIGNALS,
	POLL_CONTROL,
};

struct error *supervisor_init(struct supervisor *supervisor,
			      const struct supervisor_options *options, const struct log *log)
{
	*supervisor =
		(struct supervisor){ .options = options, .log = log, .control = CONTROL_NONE };
	if (options->control)
		TRY(error_wrap(control_open(&supervisor->control, options->control),
			       "the control channel"));
	supervisor->polled[POLL_SIGNALS] = (struct pollfd){ options->signal_fd, POLLIN };
	supervisor->polled[POLL_CONTROL] = (struct pollfd){ supervisor->control.fd, POLLIN };
	return NULL;
}

void supervisor_deinit(struct supervisor *supervisor)
{
	if (!supervisor->options)
		return;
	workload_deinit(&supervisor->workload);
	control_close(&supervisor->control);
}

struct error *supervisor_prepare(struct supervisor *supervisor, struct target *target)
{
	const struct supervisor_options *options = supervisor->options;
	struct workload *workload = &supervisor->workload;

	if (!options->command)
		return NULL;
	workload_deinit(workload);
	TRY(workload_prepare(workload, options->command, &options->command_signal_mask,
			     options->stdout_is_taken));
	if (target->kind != TARGET_COMMAND)
		return NULL;
	target->processes.count = target->threads.count = 0;
	return target_add_thread(target, workload->pid, workload->pid);
}

void supervisor_start(struct supervisor *supervisor)
{
	supervisor->toggles_done = 0;
	supervisor->started = host_clock(CLOCK_MONOTONIC);
	if (supervisor->workload.pid)
		workload_start(&supervisor->workload);
}

u64 supervisor_deadline(const struct supervisor *supervisor)
{
	const struct pause_options *pausing = &supervisor->options->pausing;

	if (supervisor->toggles_done == pausing->toggles.count)
		return NEVER;
	return supervisor->started + pausing->toggles.items[supervisor->toggles_done];
}

/* The next one that matters, or 0. Does not wait. */
static int take_signal(const struct supervisor *supervisor)
{
	const struct supervisor_options *options = supervisor->options;
	struct signalfd_siginfo info;

	while (read(options->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		u8 number = (u8)info.ssi_signo;

		if (number == SIGPIPE || number == SIGXFSZ)
			continue;
		if (options->echo_fd && number != SIGCHLD && number != SIGUSR2)
			error_destroy(file_write(options->echo_fd, "a pipe", &number, 1));
		return number;
	}
	return 0;
}

static bool order_by_signal(struct supervisor *supervisor, struct order *order)
{
	for (int signal;
	     supervisor->polled[POLL_SIGNALS].revents && (signal = take_signal(supervisor));) {
		if (signal == SIGCHLD && !workload_has_ended(&supervisor->workload))
			continue;
		if (signal != SIGCHLD && signal != SIGUSR2)
			supervisor->signal = signal;
		*order = (struct order){ signal == SIGUSR2 ? ORDER_USER_SIGNAL : ORDER_STOP };
		return true;
	}
	supervisor->polled[POLL_SIGNALS].revents = 0;
	return false;
}

static bool parse_message(const char *line, struct order *order, const struct log *log)
{
	static const char *const verbs[] = { [ORDER_ENABLE] = "enable",
					     [ORDER_DISABLE] = "disable",
					     [ORDER_SNAPSHOT] = "snapshot",
					     [ORDER_STOP] = "stop" };
	struct text rest = text_from_string(line), verb = text_word(&rest), name = text_trim(rest);

	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
		if (verbs[i] && text_equals(verb, verbs[i])) {
			*order = (struct order){ i, text_length(name) ? name.at : NULL };
			return true;
		}
	}
	if (!text_equals(verb, "ping"))
		log_warning(
			log,
			"the control message '%s' is not enable, disable, snapshot, stop or ping",
			line);
	return false;
}

static bool order_by_message(struct supervisor *supervisor, struct order *order)
{
	struct pollfd *polled = &supervisor->polled[POLL_CONTROL];

	for (const char *line; polled->revents && (line = control_next(&supervisor->control));) {
		supervisor->owes_acknowledgement = parse_message(line, order, supervisor->log);
		if (supervisor->owes_acknowledgement)
			return true;
		control_acknowledge(&supervisor->control);
	}
	*polled = (struct pollfd){ supervisor->control.fd, POLLIN };
	return false;
}

static bool order_by_time(struct supervisor *supervisor, struct order *order)
{
	if (host_clock(CLOCK_MONOTONIC) < supervisor_deadline(supervisor))
		return false;
	*order = (struct order){ ++supervisor->toggles_done % 2 ? ORDER_ENABLE : ORDER_DISABLE };
	return true;
}

bool supervisor_next_order(struct supervisor *supervisor, struct order *order)
{
	if (supervisor->owes_acknowledgement)
		control_acknowledge(&supervisor->control);
	supervisor->owes_acknowledgement = false;
	return order_by_signal(supervisor, order) || order_by_message(supervisor, order) ||
	       order_by_time(supervisor, order);
}

void supervisor_end_command(struct supervisor *supervisor)
{
	if (workload_is_running(&supervisor->workload))
		kill(supervisor->workload.pid, SIGTERM);
}

struct error *supervisor_finish(struct supervisor *supervisor, struct ending *ending)
{
	struct workload *workload = &supervisor->workload;

	while (workload_is_running(workload)) {
		TRY(host_poll(&supervisor->polled[POLL_SIGNALS], 1, NEVER));

		int signal = take_signal(supervisor);

		if (signal && signal != SIGCHLD && signal != SIGUSR2) {
			supervisor->signal = signal;
			break;
		}
	}
	ending->signal = supervisor->signal;
	ending->command_ended = workload_has_ended(workload);
	ending->wait_status = workload->wait_status;
	return workload_check_exec(workload);
}
