/* Every sample with its call chain, in the JSON of `perf data convert --to-json`. */
#pragma once

#include "pipeline/session.h"
#include "views/output_stream.h"

struct sample_json_options {
	bool wall_clock;   /* timestamps count from 1970; the recording must have clock data */
	bool task_records; /* names, forks, exits and mappings come among the samples */
};

/* With ERROR_CORRUPT the document is still whole, and has every intact sample. */
MUST_CHECK struct error *sample_json_write(struct session *session,
					   struct sample_json_options options,
					   struct output_stream *stream);
