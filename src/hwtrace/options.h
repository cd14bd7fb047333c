/* What to synthesize from hardware traces. All zeros is the default. */
#pragma once

#include "base/common.h"

struct itrace_options {
	bool disabled;
	const char *letters;	     /* as typed after --itrace; NULL for the default */
	const char *default_letters; /* the command's own default */
};
