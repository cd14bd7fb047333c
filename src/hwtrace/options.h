/* What to synthesize from hardware traces. All zeros is the default. */
#pragma once

#include "base/common.h"

/* Decides what is synthesized when no letters are given. */
enum itrace_purpose {
	ITRACE_FOR_PROFILE,
	ITRACE_FOR_LISTING,
	ITRACE_FOR_REWRITING, /* also gives every sample a time, if the recording has times */
	ITRACE_PURPOSE_COUNT,
};

struct itrace_options {
	bool disabled;
	const char *letters; /* as typed after --itrace; NULL or empty for the default */
	enum itrace_purpose purpose;
};
