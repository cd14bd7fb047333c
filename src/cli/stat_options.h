/* The command line and the configuration keys of `stat`. */
#pragma once

#include "cli/input.h"
#include "tools/stat/stat.h"
#include "views/stat/layout.h"

struct stat_arguments {
	struct stat_options options;
	struct stat_layout layout;
	struct cli *cli;
	bool replays;	    /* `stat report`, */
	struct input input; /* of this */
	const char *path;
	unsigned int log_fd, verbosity;
	unsigned int interval, timeout; /* in milliseconds */
	bool appends, quiet, hides_table, big_numbers, no_csv_summary;
};

extern const struct cli_option stat_cli_options[];

/* Fills in all but where the tables go, from .perfconfig and then from the command line. */
MUST_CHECK struct error *stat_arguments_read(struct stat_arguments *arguments, int argc,
					     char **argv);

void stat_arguments_deinit(struct stat_arguments *arguments);
