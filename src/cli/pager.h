/* Sends standard output through the user's pager when it is a terminal. */
#pragma once

#include <sys/types.h>

#include "cli/cli.h"

/* All zeros is no pager. */
struct pager {
	pid_t pid;
	int terminal, errors; /* copies of what it replaced; `errors` may be -1 */
};

/* Does nothing with --no-pager, or where the output is no terminal. */
MUST_CHECK struct error *pager_open(struct cli *cli, struct pager *pager);

/* Waits until the user leaves it. For `CLEANUP(pager_close) struct pager pager = {};`. */
void pager_close(struct pager *pager);

/*
 * Whether to browse rather than print, by --stdio, --tui and the terminal. If so, it sets the
 * locale.
 */
MUST_CHECK struct error *choose_browser(const struct cli *cli, bool stdio, bool tui, bool *browses);
