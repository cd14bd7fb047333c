/*
 * Makes a recording. The events folder does the measuring; this one decides where the records go:
 *
 *	sampler -> capture stage -> [wait watcher] -> [unwinding] -> [waits] -> output
 *
 * Each arrow is a destination (events/destination.h), and more stages can go between them.
 *
 *  - chain.h puts the stages together. recorder.c runs the loop that obeys orders and limits.
 *  - The capture (capture/) saves the files that naming the frames will take, on threads of its
 *    own. Its stage (capture_stage.h) feeds it, and adds the IDs that it finds to the stream.
 *  - The unwinding stage (unwinding/) turns copies of the stack into plain call chains.
 *  - The stages around it (waiting/) account for the time that threads do not run.
 *  - The output (output.h) writes a file or a pipe, perhaps on a thread, and survives a full disk.
 *  - files.h begins, finishes and renames the files, and preamble.h writes what each starts with.
 *    set_aside.h makes way for them.
 *  - Lanes (lanes.h) are further threads that empty the rings, each into a file of its own.
 *  - A hardware trace (aux/) does not pass through the rings, and goes straight to the output.
 *
 * For one thread, which must be the only one when recorder_run() is called.
 */
#pragma once

#include "tools/record/options.h"

struct record_outcome {
	const char *path; /* of the last file, until recorder_destroy(); NULL if none was begun */
	u64 size;	  /* of all files */
	struct writer_totals totals; /* of the last */
	struct sampler_totals sampled;
	struct ending ending;
};

struct recorder;

/* Works out the target and the attrs, and opens nothing. `options` must outlive the recorder. */
MUST_CHECK struct error *recorder_create(const struct record_options *options,
					 struct recorder **recorder);
void recorder_destroy(struct recorder *recorder);

const struct selection *recorder_selection(const struct recorder *recorder);

/* The target's, and if the options ask for it, all that those have started. */
const number_set *recorder_processes(const struct recorder *recorder);

/* After the run: whether the JIT files of one of those were copied, or are not needed. */
bool recorder_secured_jit_files(struct recorder *recorder, s32 pid);

/* Returns when the file is whole, the cache is filled and the command has ended. */
MUST_CHECK struct error *recorder_run(struct recorder *recorder, struct record_outcome *outcome);
