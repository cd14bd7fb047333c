/* `symbolize`, and the programs that it stands in for when perfsym is run under their names. */
#pragma once

#include "cli/options.h"

extern const struct command symbolize_command;

/*
 * The command that takes the whole command line of a program with this path, or NULL. A name may
 * have a target before it or a version after it, as in "llvm-symbolizer-14".
 */
const struct command *symbolize_stand_in(const char *program);
