/* Makes a recording. For one thread, which must be the only one when recorder_run() is called. */
#pragma once

#include "events/selection.h"
#include "tools/record/options.h"

struct record_outcome {
	const char *path; /* of the last file, until recorder_destroy(); NULL if none was begun */
	u64 size, samples, lost, wakeups;
	struct writer_totals totals;
	int signal;	    /* that ended the recording; 0 if none did */
	bool command_ended; /* with `wait_status` */
	int wait_status;
};

struct recorder;

/* Works out the target and the attrs, and opens nothing. `options` must outlive the recorder. */
MUST_CHECK struct error *recorder_create(const struct record_options *options,
					 struct recorder **recorder);
void recorder_destroy(struct recorder *recorder);

const struct selection *recorder_selection(const struct recorder *recorder);

/* Returns when the file is whole, the cache is filled and the command has ended. */
MUST_CHECK struct error *recorder_run(struct recorder *recorder, struct record_outcome *outcome);
