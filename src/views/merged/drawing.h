/* What each writer of a merged profile is given. */
#pragma once

#include "views/merged/merged.h"
#include "views/output_stream.h"

struct drawing {
	const struct merged_profile *merged;
	struct measure measure; /* for formats that hold just one; others start with it */
	bool differential;	/* the first input is the old one, and the second the new */
	const char *title;
	double percent_limit; /* a table leaves out rows below it */
	unsigned int jobs;
};

typedef struct error *drawing_writer(const struct drawing *drawing, struct output_stream *stream);
