/* Every sample with its call chain, in the JSON of `perf data convert --to-json`. */
#pragma once

#include "pipeline/session.h"
#include "views/output_stream.h"

/* With ERROR_CORRUPT the document is still whole, and has every intact sample. */
MUST_CHECK struct error *sample_json_write(struct session *session, struct output_stream *stream);
