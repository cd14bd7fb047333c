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

/*
 * JavaScript's numbers are exact up to here, 52 days. perf gives its sums of off-CPU time a far
 * later one, to sort them last.
 */
#define LATEST_DRAWN_TIME (UINT64_C(1) << 52)

/* A sample's time since its input began. One that is too late gets that of the sample before. */
static inline u64 drawn_time(const struct profile *profile, size_t sample, u64 previous)
{
	u32 input = stack_labels(profile, profile->samples.stack[sample])->input;
	u64 time = profile->samples.time[sample] - profile->inputs.items[input].start_time;

	return time <= LATEST_DRAWN_TIME ? time : previous;
}

typedef struct error *drawing_writer(const struct drawing *drawing, struct output_stream *stream);
