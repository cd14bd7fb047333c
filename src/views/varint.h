/* Unsigned LEB128, as pprof and the page store their numbers. */
#pragma once

#include "base/buffer.h"

static inline void put_varint(struct buffer *out, u64 value)
{
	for (; value >= 0x80; value >>= 7)
		buffer_char(out, (char)(value | 0x80));
	buffer_char(out, (char)value);
}
