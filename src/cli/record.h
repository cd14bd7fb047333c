/* The steps of `record`, for a command that records and then does more. */
#pragma once

#include "cli/record_options.h"
#include "tools/record/recorder.h"

/* Of those that `top` shares. After record_arguments_complete(). */
void record_warn_of_unused_options(const struct record_arguments *arguments);

/* After the options are parsed; `argv` is the command to record, if any. */
MUST_CHECK struct error *record_prepare(struct record_arguments *arguments, int argc, char **argv);

/* The outcome's path lasts until exit. */
MUST_CHECK struct error *record_make(struct record_arguments *arguments,
				     struct record_outcome *outcome);
