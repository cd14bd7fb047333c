/* The argument of --time. */
#pragma once

#include "formats/perfdata/recording.h"

struct span {
	u64 first, last;
};

typedef VECTOR(struct span) spans;

/*
 * Takes "START,STOP" pairs in seconds with spaces between them, where either may be left out, or a
 * list of percentages such as "10%/2" and "0%-10%". May need a pass over the recording.
 */
MUST_CHECK struct error *time_spans_parse(const char *argument, bool relative,
					  struct recording *recording, spans *times);

/* The times of the first and the last sample. This too may need a pass. */
MUST_CHECK struct error *time_spans_find_extent(struct recording *recording, struct span *extent);
