/*
 * The frames that one location stands for: the functions that were inlined there, innermost first,
 * and then the one that holds the code.
 *
 *	for (struct inline_frames frames = inline_frames_of(location, true);
 *	     inline_frames_next(&frames);)
 */
#pragma once

#include "pipeline/resolver.h"

struct inline_frames {
	/*
	 * The frame in hand. The last has the symbol's name, whatever the debug information says.
	 */
	struct source_frame source;
	bool inlined;

	const struct location *location;
	u32 next, count;
};

/* Unless it `expands`, there is one frame, with the innermost file and line. */
static inline struct inline_frames inline_frames_of(const struct location *location, bool expands)
{
	return (struct inline_frames){ .location = location,
				       .count = expands ? MAX(location->source_count, 1U) : 1 };
}

static inline bool inline_frames_next(struct inline_frames *frames)
{
	const struct location *location = frames->location;

	if (frames->next == frames->count)
		return false;
	frames->source =
		location->source_count ? location->source[frames->next] : (struct source_frame){};
	frames->inlined = ++frames->next < frames->count;
	if (!frames->inlined)
		frames->source.function = location->symbol.name;
	return true;
}

/* With perf's stand-in for an inlined function that has no name. Only the last can be NULL. */
static inline const char *inline_frames_name(const struct inline_frames *frames)
{
	return frames->inlined && !frames->source.function ? "??" : frames->source.function;
}
