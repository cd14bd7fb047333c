/*
 * ELF files and jitdumps are mapped, so a build that truncates one while it is read raises SIGBUS.
 * The command then goes on with zeros, which any parser must bear, and fails at its end.
 */
#pragma once

#include "base/error.h"

void truncation_watch(void);

/* Names the first file that shrank, if one did. Call it when no other thread runs. */
MUST_CHECK struct error *truncation_check(void);
