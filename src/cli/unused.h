/* Nothing that the user asked for is passed over in silence. */
#pragma once

#include "cli/cli.h"

/*
 * Warns of each option in `names`, long ones with spaces between them, that is on the command line.
 * `where` ends the sentence "--title has no effect ...". They are not refused, as scripts that give
 * them must keep working.
 */
void unused_options_warn(struct cli *cli, const char *names, const char *where);

/* Whether the command line asks for any of them, which a setting must then not undo. */
bool options_were_typed(const struct cli *cli, const char *names);

/* Warns, once, of the keys in .perfconfig that bear on the command and that it has not read. */
void unused_settings_warn(struct cli *cli);
