/*
 * Several threads that empty the rings, for machines on which one cannot keep up. A lane is such a
 * thread, with the rings of some CPUs and a file of its own in the recording's directory.
 *
 *	a lane's rings -+-> its samples -----> data.N
 *	                `-> all its records -> the chain, which is locked meanwhile -> data
 *
 * The chain sees the samples, as the capture needs them, but they are dropped at its end. A lane
 * wakes when one of its rings is half full. The main thread still makes a pass over all rings at a
 * new mapping and for each flush, so the capture sees whole passes, as it does without lanes.
 *
 * Readers merge the files by time, so the recording has no rounds.
 */
#pragma once

#include "tools/record/options.h"

struct lanes;

/* Works out who empties which CPUs' rings, and opens nothing. */
MUST_CHECK struct error *lanes_create(const struct record_options *options, struct host *host,
				      const struct target *target, struct lanes **lanes);
void lanes_destroy(struct lanes *lanes);

/* Takes the descriptors that the files will need, so that nothing else can. */
MUST_CHECK struct error *lanes_reserve_descriptors(struct lanes *lanes);

/* These two give the last and the first link of the chain, before `output` and before `chain`. */
struct destination *lanes_end_chain(struct lanes *lanes, struct destination *output);
struct destination *lanes_begin_chain(struct lanes *lanes, struct destination *chain);

/* Creates the files in `directory`, borrows the sampler's rings, and starts the threads. */
MUST_CHECK struct error *lanes_start(struct lanes *lanes, struct sampler *sampler,
				     const char *directory);

/* One pass over all lanes. Fails if any of them has. */
MUST_CHECK struct error *lanes_drain(struct lanes *lanes, bool flush);

/* Whether every task that writes to their rings has ended. */
bool lanes_have_ended(const struct lanes *lanes);

/* Of all their files. */
u64 lanes_size(const struct lanes *lanes);
/* After lanes_finish(): adds what their files took before and after compression. */
void lanes_add_compression(const struct lanes *lanes, struct writer_totals *totals);

/* Stops the threads, finishes the files, and gives the rings back with their totals. */
MUST_CHECK struct error *lanes_finish(struct lanes *lanes);
