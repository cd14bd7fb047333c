/*
 * The file or pipe that a recording grows in. With compression or `asynchronous`, a thread of its
 * own does the writing, and an error shows at a later call. One thread at a time.
 */
#pragma once

#include <stdatomic.h>

#include "events/destination.h"
#include "formats/perfdata/writer.h"
#include "tools/record/job_queue.h"

struct output_options {
	const char *path;
	int compression_level;
	bool asynchronous;
	bool is_bare; /* a lane's file, which has no header and needs no thread */
};

/* All zeros is safe to close. */
struct output {
	struct destination destination;
	struct writer *writer;
	bool threaded, compresses;
	struct buffer gathered; /* for the thread, since the last commit */
	struct job_queue thread;
	_Atomic(struct error *) failure;
	_Atomic u64 size;
	VECTOR(u64) boundaries; /* recent offsets at which the file may be cut */
};

MUST_CHECK struct error *output_open(struct output *output, const struct output_options *options);
void output_close(struct output *output);

/* Waits until all that was given is with the writer, which is the caller's until the next call. */
MUST_CHECK struct error *output_writer(struct output *output, struct writer **writer);

/*
 * Writes the features and the header. After a failure to write, now or earlier, it drops the last
 * records until they fit, so that the file is whole, and reports that failure all the same.
 */
MUST_CHECK struct error *output_finish(struct output *output);
