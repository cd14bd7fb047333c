#include "unwind/stack_end.h"

static const struct stack_end_text texts[STACK_END_COUNT] = {
	[STACK_NOT_UNWOUND] = { "not-unwound", "the kernel supplied the chain" },
	[STACK_COMPLETE] = { "complete", "the outermost frame was reached" },
	[STACK_COPY_EXHAUSTED] = { "copy-exhausted", "the stack is deeper than its copy" },
	[STACK_NOT_COPIED] = { "not-copied",
			       "the caller is on another stack, or beyond a page that the kernel could not copy" },
	[STACK_NO_FILE] = { "no-file", "the file with the unwind tables was not found" },
	[STACK_NO_RULE] = { "no-rule", "the code has neither unwind tables nor a frame pointer" },
	[STACK_BAD_RULE] = { "bad-rule", "the unwind tables lead to no valid caller" },
	[STACK_TOO_DEEP] = { "too-deep", "the limit on frames was reached" },
	[STACK_SHORTENED] = { "shortened",
			      "samples came faster than the recorder could unwind them" },
	[STACK_CALLERS_CHANGED] = { "callers-changed",
				    "the callers beyond the copy changed while they were being read" },
};

const struct stack_end_text *stack_end_describe(enum stack_end end)
{
	return &texts[end];
}
