/* What the parts of the recorder share. Main thread only. */
#pragma once

#include "events/ring.h"
#include "events/workload.h"
#include "tools/record/aux/tracing.h"
#include "tools/record/capture/capture.h"
#include "tools/record/control.h"
#include "tools/record/recorder.h"

/* The counts of one file. */
struct file_tally {
	u64 first_time, last_time;
	bool round_is_open; /* it has records after its last RECORD_FINISHED_ROUND */
};

struct recorder {
	const struct record_options *options;
	struct host host;
	struct target target;
	struct selection selection;
	struct workload workload;
	struct control control;

	/* The selection as the file describes it, in the same order. */
	struct events events;
	struct record_origin
		synthetic; /* for what we make up: the tracking event's, without time */
	struct rings rings;
	struct tracing tracing;
	u8 *unwrapped; /* room for a record that wraps around the end of its ring */

	/*
	 * A private event that wakes us at every mapping, so that its file is opened while it is
	 * still there. The recording's own events do so only when their rings are half full.
	 */
	struct selected_event doorbell;
	struct rings doorbell_rings;

	struct capture *capture;
	struct mmap_record kernel; /* its length is 0 if the kernel is not recorded, or hidden */

	struct output output;
	struct composer scratch;
	struct file_tally file;
	VECTOR(const char *) finished_paths; /* oldest first */
	u64 last_stamp;			     /* in a file's name, in hundredths of a second */

	struct record_outcome outcome;
};

/* setup.c: opens the events and the rings, with sampling still off. */
MUST_CHECK struct error *recorder_open_events(struct recorder *recorder);

/* Starts or stops all but the side-band events, or just the one that is named. */
MUST_CHECK struct error *recorder_enable(struct recorder *recorder, const char *name, bool enabled);

/* files.c: a file from its header to its first record from the kernel, and its end. */
MUST_CHECK struct error *recorder_begin_file(struct recorder *recorder);
MUST_CHECK struct error *recorder_finish_file(struct recorder *recorder);

/* synthesize.c: describes what existed before the file began. */
MUST_CHECK struct error *recorder_synthesize_kernel(struct recorder *recorder);
MUST_CHECK struct error *recorder_synthesize_tasks(struct recorder *recorder);

/* drain.c: moves all that the rings hold to the output. */
MUST_CHECK struct error *recorder_drain(struct recorder *recorder, bool flush);

/* loop.c: drains, obeys signals, commands and limits, and returns when it is time to stop. */
MUST_CHECK struct error *recorder_loop(struct recorder *recorder);

/* The next signal, or 0. Does not wait. */
int recorder_take_signal(const struct recorder *recorder);

/* Writes and empties `scratch`. */
static inline struct error *recorder_write_scratch(struct recorder *recorder)
{
	struct bytes records = buffer_bytes(&recorder->scratch.out);

	recorder->scratch.out.size = 0;
	return composer_check(&recorder->scratch) ?: output_write(&recorder->output, records);
}
