/* The symbols that simpleperf and hiperf put in the recording itself. Any thread may call. */
#pragma once

#include "symbols/catalog.h"
#include "symbols/symbol_table.h"

/* simpleperf marks JIT code with this protection bit, and lists its symbols by run-time address. */
#define SIMPLEPERF_PROT_JIT 0x4000

struct embedded_file {
	struct symbol_table table;
	/* Added to an object's offset, it gives the address in `table`. */
	u64 bias;
};

/* NULL if the recording has no symbols for that path. */
const struct embedded_file *embedded_find(struct catalog *catalog, const char *path);

/* Leaves `match` alone unless the recording names that offset of the object. */
bool embedded_match(struct object *object, u64 offset, struct symbol_match *match);
