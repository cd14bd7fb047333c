/* The lines that `symbolize` reads. */
#include "fuzz.h"
#include "tools/symbolize/request.h"

static void touch(struct text text)
{
	AUTO_FREE char *copy = text_length(text) ? strndup(text.at, text_length(text)) : NULL;

	fuzz_touch(copy);
}

void fuzz(struct bytes input)
{
	for (enum dialect dialect = DIALECT_LLVM; dialect <= DIALECT_BINUTILS; dialect++) {
		struct request request =
			request_from_line(text_from_file(input), dialect, dialect == DIALECT_LLVM);

		touch(request.module);
		touch(request.symbol);
	}
}
