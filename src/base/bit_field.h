/* Fields of at most 32 bits within a word, as instructions and packets have them. */
#pragma once

#include "base/common.h"

static inline u32 bit_field(u64 word, unsigned int low, unsigned int width)
{
	return word >> low & (BIT(width) - 1);
}

static inline s64 sign_extend(u32 value, unsigned int width)
{
	return (s64)(value ^ BIT(width - 1)) - (s64)BIT(width - 1);
}

static inline s64 signed_field(u64 word, unsigned int low, unsigned int width)
{
	return sign_extend(bit_field(word, low, width), width);
}
