/*
 * Reads the code of objects as instructions, for the views that show them. It knows what the
 * disassembler does not: which instruction set a place is in, and where a function without a symbol
 * begins and ends. All zeros is ready for use, by one thread at a time.
 */
#pragma once

#include "base/table.h"
#include "disasm/disasm.h"
#include "symbols/object.h"

struct code_reader {
	struct disassembler disassembler;
	struct table layouts; /* by the index of an object */
};

/* What the bytes from some offset on are. */
struct code_run {
	enum isa isa;
	bool is_data; /* constants amid the code */
	u64 size;     /* for how long that holds; UINT64_MAX if nothing is known to end it */
};

void code_reader_deinit(struct code_reader *reader);

MUST_CHECK struct error *code_reader_run(struct code_reader *reader, struct object *object,
					 u64 offset, struct code_run *run);

/* The offset and size of the unwind entry that covers `offset`. The size is 0 if none does. */
MUST_CHECK struct error *code_reader_bounds(struct code_reader *reader, struct object *object,
					    u64 offset, u64 *start, u64 *size);
