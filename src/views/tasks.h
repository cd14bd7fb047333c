/* The recorded threads as a tree, as `report --tasks` and `--mmaps` print it. */
#pragma once

#include "formats/perfdata/recording.h"
#include "views/output_stream.h"

/* With ERROR_CORRUPT, it still prints what the intact records say. */
MUST_CHECK struct error *tasks_print(struct recording *recording, bool with_mappings,
				     struct output_stream *stream);
