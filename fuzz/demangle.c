/* Java's and OCaml's names, and the limits around libiberty's C++ and Rust demanglers. */
#include "symbols/demangle.h"
#include "fuzz.h"

void fuzz(struct bytes input)
{
	AUTO_FREE char *name = strndup((const char *)input.data, input.size);

	for (enum demangling style = DEMANGLE_NAMES; style <= DEMANGLE_PARAMETERS; style++) {
		CLEANUP(buffer_deinit) struct buffer readable = {};

		if (!demangle(name, style, &readable) && readable.size)
			abort();
	}
}
