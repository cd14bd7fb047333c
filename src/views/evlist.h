/* A recording's events, one on each line. */
#pragma once

#include "formats/perfdata/recording.h"

struct evlist_options {
	bool attributes, periods, groups, trace_fields;
};

MUST_CHECK struct error *evlist_print(const struct recording *recording,
				      const struct evlist_options *options, struct buffer *out);
