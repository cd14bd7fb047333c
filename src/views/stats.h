/* How many records of each type a recording holds, as `report --stats` prints it. */
#pragma once

#include "formats/perfdata/recording.h"

/* With ERROR_CORRUPT, `out` still holds the counts of what is intact. */
MUST_CHECK struct error *stats_print(struct recording *recording, bool skip_empty,
				     struct buffer *out);
