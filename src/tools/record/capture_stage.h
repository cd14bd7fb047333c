/*
 * The stage that shows each record to the capture, and adds the capture's amendments to the stream.
 * It holds the end of a round back until no amendment for that round is outstanding.
 */
#pragma once

#include "events/destination.h"
#include "tools/record/capture/capture.h"

/* All zeros is safe to deinit. */
struct capture_stage {
	struct destination destination;
	struct capture *capture;
	const struct events *events;
	struct destination *next;
	struct composer scratch;
	bool amends, knows_kernel;
	bool has_reader;    /* `next` reads the held files, and does not wait for hashes */
	bool in_pass;	    /* records have come since the last commit */
	bool round_is_over; /* but `next` has not been told yet */
};

MUST_CHECK struct error *capture_stage_init(struct capture_stage *stage,
					    const struct capture_options *options,
					    const struct events *events, struct destination *next);

/* Waits for all copies. */
void capture_stage_deinit(struct capture_stage *stage);

/* For description_options. */
struct build_id capture_stage_read_build_id(const struct mmap_record *mapping);
