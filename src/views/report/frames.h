/*
 * A profile's frames as perf's report presents them: the text of their cells, and which of them
 * count as one row or as one node of a call graph. Equal strings are equal pointers.
 */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"
#include "views/report/options.h"

struct report_frame {
	const struct profile_location *location;
	const struct profile_mapping *mapping; /* NULL if it is not mapped */
	const char *name;		       /* NULL if there is none */
	const char *object;		       /* NULL if it is not mapped */
	/* These two only if lines were loaded. Without a line, `line` describes the address. */
	const char *line, *file;
	/* As perf shows it: a sampled address as an offset in its object, a caller's as it was. */
	u64 address;
	u32 function; /* equal for the frames of one row */
	bool has_line, inlined;
};

struct report_frames {
	const struct profile *profile;
	/* First the profile's frames, and then each of its locations as a sampled address. */
	VECTOR(struct report_frame) list;
	/*
	 * By the profile's frame: equal for one node in a call graph, and PROFILE_NONE if hidden.
	 */
	VECTOR(u32) calls;
	size_t call_count;
	VECTOR(const char *) parents; /* by stack; empty unless parents_find() was called */
	struct interner strings;
	/* The caller may set these, if the profile has branch histories. */
	bool notes_branches;
	enum arch arch;
};

/* Fills a zeroed struct, which the caller must deinit in any case. */
MUST_CHECK struct error *report_frames_init(struct report_frames *frames,
					    const struct profile *profile,
					    const struct report_options *options, bool with_lines);
void report_frames_deinit(struct report_frames *frames);

/* It has the name of the function that holds the code, and the innermost line. */
static inline const struct report_frame *sampled_frame(const struct report_frames *frames,
						       u32 location)
{
	return &frames->list.items[frames->profile->frames.count + location];
}

/* Where its function starts in its object. */
static inline u64 function_start(const struct report_frame *frame)
{
	const struct profile_location *location = frame->location;

	return location->is_merged ? 0 : location->offset - location->symbol_offset;
}

/* The frame as a call graph names it. */
void write_call_label(const struct report_frame *frame, const struct call_graph_options *options,
		      struct buffer *out);
