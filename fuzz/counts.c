/* What `stat record` keeps, in each layout of `stat report`. */
#include "fuzz.h"

#define REPORT "stat report --log-fd 1"

static const char *const lines[] = {
	REPORT,
	REPORT " -A -x,",
	REPORT " --per-core -j",
	REPORT " --per-node --no-scale",
	REPORT " --per-thread",
	"script",
};

void fuzz(struct bytes input)
{
	fuzz_command(input, lines, ARRAY_SIZE(lines));
}
