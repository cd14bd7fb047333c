/* The options that come before the command's name. */
#pragma once

#include "cli/options.h"

struct global_options {
	const char *build_id_directory;
	unsigned int version; /* -vv adds the build options */
	bool help, no_pager, strict;
};

/* Its operands are the command's words. It has no `run`. */
extern const struct command global_command;
