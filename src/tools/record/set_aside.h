/*
 * Makes way for a new recording. Of a directory, it moves or removes only one that is a recording.
 */
#pragma once

#include "base/error.h"

/* Renames an earlier recording to PATH.old, in place of an even earlier one. */
MUST_CHECK struct error *recording_set_aside(const char *path);
