/*
 * One part's runs in the order in which they are stored, and its horizon: a time that none of the
 * records after them precedes. One thread at a time.
 *
 * Round marks nearly always give a true horizon, the more so if few of them are heeded. A reader
 * that can start again therefore gambles on them, and checks each later run against what it said.
 */
#pragma once

#include "formats/perfdata/mapped_blocks.h"
#include "formats/perfdata/reader.h"
#include "formats/perfdata/streamed_blocks.h"
#include "formats/perfdata/survey.h"

/* Must not move once initialized. */
struct part_reader {
	struct recording *recording;
	size_t index;
	struct survey_threads threads;
	u64 horizon;
	bool ended;

	/* The plain records at the start come from the first, and all the rest from the second. */
	struct mapped_blocks mapped;
	struct streamed_blocks streamed;
	bool streaming;
	struct block *block;
	size_t next_run;

	bool survey_due;
	survey earliest;
	u64 position;

	/* Without a survey. Rounds overlap, so a mark vouches for the one before it. */
	u64 latest_time, latest_time_last_round;

	struct {
		bool is_on, has_seen_mark;
		u64 round_start; /* the position of the last mark that was heeded */
		u64 horizon;	 /* the highest that it has given */
	} gamble;
};

void part_reader_init(struct part_reader *part, struct recording *recording, size_t index,
		      struct read_options options);
void part_reader_deinit(struct part_reader *part);

/*
 * The run is good until the next call, or for as long as its block is held. At the end it has no
 * block, and any damage is reported.
 */
MUST_CHECK struct error *part_reader_next(struct part_reader *part, struct sorted_run *run);

/* Whether records that were handed out are gone, since the file has shrunk. The part then ends. */
bool part_reader_has_shrunk(struct part_reader *part);

/* Takes the records that are gone from a run, if it is of this part. That may leave it empty. */
void part_reader_trim(const struct part_reader *part, struct sorted_run *run);
