/*
 * Asks the runtimes that a command may start for their names, through the environment that it
 * inherits, and afterwards removes the files that they wrote only because they were asked.
 */
#pragma once

#include "tools/record/recorder.h"

/* All zeros has asked nothing. */
struct runtime_settings {
	u64 applied;		 /* when, by the clock of files */
	bool user_asked_as_well; /* so the files are the user's */
};

/* Does nothing unless a command is recorded. What the user has set stays, and wins. */
MUST_CHECK struct error *runtime_settings_apply(struct runtime_settings *settings,
						const struct record_options *options);

/* After the run. What the recording still needs stays, as do the files of a live process. */
void runtime_settings_clear_up(const struct runtime_settings *settings,
			       const struct record_options *options, struct recorder *recorder);
