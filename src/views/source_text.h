/* A line of a source file, made safe for a terminal. */
#pragma once

#include "base/buffer.h"

enum tabs {
	TABS_KEPT,
	TABS_EXPANDED,
};

void print_source_text(struct buffer *out, const char *text, enum tabs tabs);
