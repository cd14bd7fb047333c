/*
 * A jitdump as an object. Its offsets are positions in the dump, which holds a copy of all the
 * code, so a name does not depend on where or when the code was loaded. Any thread may call.
 */
#pragma once

#include "formats/jitdump/jitdump.h"
#include "symbols/catalog.h"

/* For the mapping by which a process announced its dump. Touches no file. */
MUST_CHECK struct error *dump_object_get(struct catalog *catalog, const struct mmap_record *mmap,
					 u64 born, struct object **object);

/* Reads the dump, once. It is empty if it cannot be found. */
const struct jitdump *dump_object_contents(struct object *object);

/* The code at an offset, with its dump. NULL if there is none, or the object is not a jitdump. */
const struct jit_code *dump_object_code(struct object *object, u64 offset,
					const struct jitdump **dump);

/* Says that the dump's times are only estimated, so that reused addresses are ambiguous. */
void dump_object_doubt_times(struct object *object);
