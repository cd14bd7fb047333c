/* What each writer of a flame graph, a diff or an export is given. */
#pragma once

#include "profile/profile.h"
#include "views/output_stream.h"

struct drawing {
	const struct profile *profile; /* merged, even if there is one input */
	/* For formats that hold just one event; the others start with it. */
	u32 event;
	enum profile_value weight;
	bool differential; /* the first input is the old one, and the second the new */
	bool absolute;	   /* the two are compared by their weights, and not by their shares */
	const char *title;
	const struct computation *computation; /* see diff.h */
	double percent_limit;		       /* a table leaves out rows below it */
	const struct page_notes *notes;	       /* for the page; may be NULL */
	unsigned int jobs;
};

typedef struct error *drawing_writer(const struct drawing *drawing, struct output_stream *stream);
