/* Sizes as perf abbreviates them. */
#pragma once

#include "base/buffer.h"

static inline void print_page_size(struct buffer *out, u64 size)
{
	const char *unit = "BKMG";

	if (!size) {
		buffer_string(out, "N/A");
		return;
	}
	for (; size / KIB > 1 && unit[1]; unit++)
		size /= KIB;
	buffer_decimal(out, size, 0);
	buffer_char(out, *unit);
}
