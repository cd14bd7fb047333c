/* Why a frame has no name. What to do about each reason is in cli/advice/reasons.c. */
#pragma once

enum unknown_reason {
	UNKNOWN_NONE,
	UNKNOWN_UNMAPPED,
	UNKNOWN_NOT_CODE,
	UNKNOWN_FILE_MISSING,
	UNKNOWN_FILE_UNREADABLE,
	UNKNOWN_BUILD_ID_MISMATCH,
	UNKNOWN_FILE_CHANGED,
	UNKNOWN_FILE_AMBIGUOUS,
	UNKNOWN_FILE_UNIDENTIFIED,
	UNKNOWN_OTHER_MACHINE,
	UNKNOWN_STRIPPED,
	UNKNOWN_NO_SYMBOL,
	UNKNOWN_KERNEL_RESTRICTED,
	UNKNOWN_OTHER_BOOT,
	UNKNOWN_NO_KERNEL_SYMBOLS,
	UNKNOWN_NO_JIT_MAP,
	UNKNOWN_JIT_MAP_UNTRUSTED,
	UNKNOWN_JIT_DUMP_DAMAGED,
	UNKNOWN_REASON_COUNT,
};

struct unknown_text {
	const char *key; /* stable, for machine-readable output */
	const char *cause;
};

const struct unknown_text *unknown_describe(enum unknown_reason reason);
