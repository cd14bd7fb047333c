/*
 * This folder is libperfsym's surface: it turns our own structs into the stable ones of perfsym.h,
 * and holds no knowledge of formats or symbols itself. Each kind of handle has a file: recording.c,
 * profile.c, symbolizer.c and process.c. A recording's samples are packed and published by
 * sample.h, and cross between threads in relay.h. A profile's tables are laid out by tables.h, in
 * the format of arrow.h.
 *
 * This header has what they all share: errors, options and frames.
 */
#pragma once

#include <perfsym.h>

#include "base/shrinkage.h"
#include "pipeline/session.h"

static inline struct perfsym_error *api_error(struct error *error)
{
	return (struct perfsym_error *)error;
}

/* A caller's options, copied. It must not move. */
struct api_options {
	struct perfsym_options given;
	struct session_options session;
	struct log log;
	struct arena strings;
	const struct shrinkage *known_shrinkage;
};

/* `options` starts out as all zeros, and needs deinit in any case. */
MUST_CHECK struct error *api_options_init(struct api_options *options,
					  const struct perfsym_options *given);
void api_options_deinit(struct api_options *options);

/* All zeros is empty. */
struct api_stack {
	struct perfsym_stack published;
	VECTOR(struct perfsym_frame) frames;
	VECTOR(const struct perfsym_frame *) pointers;
	struct table build_ids; /* as text, by the object's index */
	struct arena arena;
};

/* Replaces the published stack. */
MUST_CHECK struct error *api_stack_fill(struct api_stack *stack, struct stack frames,
					const struct symbol_options *options);
void api_stack_deinit(struct api_stack *stack);
