/* A pass over a recording's records. Compressed records come out expanded. */
#pragma once

#include "formats/perfdata/recording.h"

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
};

/* Passes over a seekable recording are independent, and may run on different threads. */
MUST_CHECK struct error *reader_open(struct recording *recording, struct read_options options,
				     struct record_source **source);
