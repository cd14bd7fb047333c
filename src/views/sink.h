/* Where a view sends its text, piece by piece. */
#pragma once

#include "base/error.h"

struct sink {
	struct error *(*write)(void *context, struct bytes text);
	void *context;
};
