/* What the commands that measure the running system share: targets, signals and exit status. */
#pragma once

#include "cli/cli.h"
#include "events/events.h"

#define SHELL_STATUS_OF_SIGNAL 128

/* Refuses the options for the target that contradict each other. */
MUST_CHECK struct error *
measuring_check_target(struct cli *cli, const struct target_options *target, bool has_command);

/* Takes a -G, which goes on where the one before it has ended. */
MUST_CHECK struct error *measuring_add_cgroups(struct cli *cli, struct target_options *target,
					       event_requests *events, const char *list);

/* Takes a --filter, which adds to any that the last -e has. */
MUST_CHECK struct error *measuring_add_filter(struct cli *cli, event_requests *events,
					      const char *filter);

/* Where a recording goes without -o: as with perf, to standard output if that is a pipe. */
const char *measuring_default_output(void);

/* The old recording is set aside and the new one renamed where they are, not where a link is. */
MUST_CHECK struct error *measuring_follow_links(struct cli *cli, const char **path);

/*
 * Makes signals arrive through supervision->signal_fd, which the caller closes. No handler then
 * runs, and no system call is interrupted.
 */
MUST_CHECK struct error *measuring_divert_signals(struct supervisor_options *supervision);

/* As perf does, ends the way that the command did, or else by the signal that stopped us. */
void measuring_pass_on_status(struct cli *cli, const struct ending *ending);

/* Prints each event's attr on standard error. */
MUST_CHECK struct error *measuring_show_attrs(const struct selection *selection);
