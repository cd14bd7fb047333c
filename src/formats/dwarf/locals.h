/*
 * The parameters and variables of a function, and where they lie in its stack frame. HWASan and
 * MTE's tools ask for these, to name the variable that a bad access hit. Any thread may call.
 */
#pragma once

#include "formats/dwarf/unit.h"

struct frame_slot {
	bool has_offset, has_size, has_tag_offset;
	s64 offset; /* from the frame's base */
	u64 size;
	u64 tag_offset; /* what its pointers' tag adds to the frame's */
};

struct local {
	u64 entry, function; /* offsets in the unit; the function may be an inlined call */
	struct frame_slot slot;
};

typedef VECTOR(struct local) locals;

/*
 * Appends all those under the entry `scope`, which is the entry `function` or a call that was
 * inlined into it. False when memory runs out.
 */
MUST_CHECK bool locals_add(locals *list, const struct unit *unit, u64 function, u64 scope);
