/* The files, lines and inlined calls in the function table of Go 1.16 and later. */
#pragma once

#include "formats/go/go_table.h"

struct go_frame {
	const char *function;
	const char *file; /* NULL if not known */
	u32 line;
};

/* Walks the frames at one address, from the innermost inlined call to the physical function. */
struct go_frames {
	const struct go_table *table;
	struct go_function function;
	u32 files_program, lines_program, calls_program;
	u32 first_unit_file;
	struct bytes calls;

	u64 offset;    /* in the function's code, of the next frame */
	u32 last_call; /* a call's number is higher than its parent's */
	bool has_ended;
};

/* There are none where the table says nothing of the address. */
struct go_frames go_frames_at(const struct go_table *table, u64 address);
bool go_frames_next(struct go_frames *frames, struct go_frame *frame);

/* Whether the table's `data_base` leads to inlined calls. This looks at a few functions. */
bool go_inlined_calls_are_sound(const struct go_table *table);
