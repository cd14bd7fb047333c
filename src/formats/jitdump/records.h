/*
 * Where the records of a jitdump begin and end. They carry no marker, but a load states its size
 * twice over, which is enough to find the next one after damage. CPython leaves such damage around
 * a fork, when parent and child both write to the file.
 */
#pragma once

#include "formats/jitdump/jitdump.h"

enum jit_record_kind {
	CODE_LOAD,
	CODE_MOVE,
	CODE_LINES,
	CODE_CLOSE,
	CODE_UNWINDING,
};

/* Consumes a record, and returns a cursor over what follows its prefix. */
struct cursor jit_record_take(struct cursor *records, u32 *kind, u64 *time);

/* Zero unless what stands at `offset` can be a record, and is whole. */
u64 jit_record_end(const struct jitdump *dump, u64 offset);

/* Whether the runtime was killed while it wrote there, or made the file large in advance. */
bool jit_records_are_unfinished(const struct jitdump *dump, u64 offset);

/*
 * Where the first sound load from `offset` on begins, with its tables. `limit` if none does before.
 */
u64 jit_records_search(const struct jitdump *dump, u64 offset, u64 limit);
