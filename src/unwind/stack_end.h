/* Why a stack ends where it does. */
#pragma once

/* Recordings store these numbers, so new ones go last. */
enum stack_end {
	STACK_NOT_UNWOUND, /* the kernel supplied the chain, or there is none */
	STACK_COMPLETE,
	STACK_COPY_EXHAUSTED,
	STACK_NOT_COPIED, /* a larger copy would not help */
	STACK_NO_FILE,
	STACK_NO_RULE,
	STACK_BAD_RULE,
	STACK_TOO_DEEP,
	/* Only a recorder that unwinds gives these. */
	STACK_SHORTENED,
	STACK_CALLERS_CHANGED,
	STACK_END_COUNT,
};

struct stack_end_text {
	const char *key;   /* stable, for machine-readable output */
	const char *cause; /* completes "the stack ends because" */
};

const struct stack_end_text *stack_end_describe(enum stack_end end);
