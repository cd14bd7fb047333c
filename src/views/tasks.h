/* The recorded threads as a tree, as `report --tasks` and `--mmaps` print it. */
#pragma once

#include "formats/perfdata/recording.h"

/* With ERROR_CORRUPT, `out` still holds what the intact records say. */
MUST_CHECK struct error *tasks_print(struct recording *recording, bool with_mappings,
				     struct buffer *out);
