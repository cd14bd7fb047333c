/*
 * Reading and writing perf.data: bytes in, values out.
 *
 * recording.h opens a file, directory, pipe or feed, and tells what is known before the first
 * sample. This header then gives passes over the records, and sample.h and sideband.h parse them.
 * Writing is the job of compose.h, for single records, and writer.h.
 *
 * Reading is built so that nearly all of it can be done in parallel:
 *
 *   file, mapped -> mapped_blocks     many threads --.
 *                                                    +-> part_reader -> heap of runs
 *   pipe, zstd   -> streamed_blocks   one thread ----'   (one for each part)
 *
 * The records of a part (one file) are cut into indexed blocks. Each ring buffer's records were in
 * order when they were written, so a block falls into a few runs of ascending time. Runs wait in a
 * heap until the horizon has passed them, the time that no unread record precedes. The horizon
 * comes from a first pass, the survey, or else from the round marks.
 *
 * Records leave the heap one by one, or samples leave it by the slice: all that lie between two
 * moments, as pieces of runs that are not merged yet. Taking a slice costs little more than taking
 * one record, and leaves the merging to whoever works on it.
 */
#pragma once

#include "formats/perfdata/recording.h"
#include "formats/perfdata/run_heap.h"

enum read_order {
	/*
	 * By time; equal times keep the file's order, and records without a time come as they are
	 * read. Exact wherever the input can be surveyed first; otherwise as READ_BY_ROUNDS.
	 */
	READ_BY_TIME,
	/* By time as far as the FINISHED_ROUND marks tell, which is what perf does. */
	READ_BY_ROUNDS,
	/* As stored, one part after another. */
	READ_AS_STORED,
};

struct read_options {
	enum read_order order;
	bool quiet;	      /* no warnings, for a pass that is not the only one */
	bool show_compressed; /* give each RECORD_COMPRESSED too, before its contents */
	/* READ_BY_TIME may skip the survey, and end with ERROR_TRY_AGAIN where that was wrong. */
	bool may_gamble;
	unsigned int jobs; /* with more than one, the reader starts threads too */
	/* If set, so many of the jobs are taken up by other work for the moment. */
	const atomic_uint *busy_threads;
};

/*
 * Compressed records come out expanded. Passes over a seekable recording are independent, and may
 * run on different threads. The functions below are for the `source` that this gives.
 */
MUST_CHECK struct error *reader_open(struct recording *recording, struct read_options options,
				     struct record_source **source);

/*
 * Takes the next slice, of very roughly `wanted` samples, and appends its runs to `slice`, earliest
 * first. The caller must release each one's block. Appends nothing where source->next() has to take
 * the next record, or to report the end.
 */
MUST_CHECK struct error *reader_take_slice(struct record_source *source, size_t wanted,
					   run_heap *slice);

/* Whether a record can be taken without reading on, which on a pipe may mean waiting. */
bool reader_has_released(const struct record_source *source);

/* Indexes one block before it is needed. False if there is none to do. Any thread may call. */
bool reader_index_ahead(struct record_source *source);

/* After a pause, gives up the records of a mapped file that has shrunk, which would fault. */
void reader_check_files(struct record_source *source);
