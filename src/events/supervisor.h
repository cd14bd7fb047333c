/*
 * Decides when a measurement pauses, resumes and ends. It runs the command, and turns that
 * command's end, signals, the planned delays and the messages of a controlling program into orders.
 */
#pragma once

#include "base/log.h"
#include "events/control.h"
#include "events/target.h"
#include "events/workload.h"

#define SUPERVISOR_FDS 2

struct pause_options {
	bool starts_paused;
	VECTOR(u64) toggles; /* nanoseconds after the start, ascending */
};

struct supervisor_options {
	char *const *command; /* NULL for none */
	bool stdout_is_taken; /* so the command's goes to standard error */
	struct pause_options pausing;
	const char *control; /* see control_open(); NULL for none */

	/*
	 * A signalfd. SIGCHLD says that the command may have ended and SIGUSR2 is passed on as an
	 * order; SIGPIPE and SIGXFSZ are ignored, as the write fails too; any other orders a stop.
	 */
	int signal_fd;
	int echo_fd; /* unless 0, gets the number of each signal that orders a stop, as a byte */
	sigset_t command_signal_mask;
};

enum order_kind {
	ORDER_ENABLE,
	ORDER_DISABLE,
	ORDER_SNAPSHOT,
	ORDER_USER_SIGNAL,
	ORDER_STOP,
};

struct order {
	enum order_kind kind;
	const char *event; /* to enable or disable; NULL for all. Valid until the next order. */
};

/* How a measurement came to its end. */
struct ending {
	int signal;	    /* 0 if none stopped it */
	bool command_ended; /* with `wait_status` */
	int wait_status;
};

/* All zeros is safe to deinit. */
struct supervisor {
	const struct supervisor_options *options;
	const struct log *log;
	struct workload workload;
	struct control control;
	/* For the caller to poll, before it asks for orders. */
	struct pollfd polled[SUPERVISOR_FDS];
	u64 started;
	size_t toggles_done;
	bool owes_acknowledgement;
	int signal;
};

/* Opens the control channel. `options` are borrowed. */
MUST_CHECK struct error *supervisor_init(struct supervisor *supervisor,
					 const struct supervisor_options *options,
					 const struct log *log);
void supervisor_deinit(struct supervisor *supervisor);

/*
 * Forks the command, if there is one, and holds it back. It becomes the target, if that is a
 * command. No other thread may be running. After supervisor_finish() it may be called again.
 */
MUST_CHECK struct error *supervisor_prepare(struct supervisor *supervisor, struct target *target);

/* Lets the command run. The delays count from now. */
void supervisor_start(struct supervisor *supervisor);

/* When the next delay is over, on the monotonic clock, or NEVER. */
u64 supervisor_deadline(const struct supervisor *supervisor);

/* Call until it gives false, which tells a controlling program that its message was obeyed. */
bool supervisor_next_order(struct supervisor *supervisor, struct order *order);

/* Asks a command that is still running to end. */
void supervisor_end_command(struct supervisor *supervisor);

/* Waits for the command, unless a signal comes once more. Fails if the command could not be run. */
MUST_CHECK struct error *supervisor_finish(struct supervisor *supervisor, struct ending *ending);
