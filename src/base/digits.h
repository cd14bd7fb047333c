/* Numbers as text, eight digits at a time, for where every sample or frame has some. */
#pragma once

#include "base/cursor.h"

#define HEX_COLUMN_WIDTH 16
#define ZERO_DIGITS UINT64_C(0x3030303030303030)

/* The eight digits of a number below 10^8, one in each byte and the first in the lowest. */
static inline u64 spread_digits(u64 value)
{
	/* Halves of four digits, then quarters of two; each is divided by a multiplication. */
	u64 halves = value / 10000 | value % 10000 << 32;
	u64 hundreds = halves * 10486 >> 20 & UINT64_C(0x0000007f0000007f);
	u64 quarters = hundreds | (halves - hundreds * 100) << 16;
	u64 tens = quarters * 103 >> 10 & UINT64_C(0x000f000f000f000f);

	return tens | (quarters - tens * 10) << 8;
}

/* Eight hex digits as the bytes of a word, the first in the highest. */
static inline u64 hex_digits(u32 value)
{
	const u64 ones = UINT64_C(0x0101010101010101);
	u64 nibbles = value;

	nibbles = (nibbles | nibbles << 16) & UINT64_C(0x0000ffff0000ffff);
	nibbles = (nibbles | nibbles << 8) & UINT64_C(0x00ff00ff00ff00ff);
	nibbles = (nibbles | nibbles << 4) & 0xf * ones;

	u64 letters = (nibbles + (16 - 10) * ones) >> 4 & ones;
	u64 digits = nibbles + '0' * ones + letters * ('a' - '0' - 10);

	return HOST_BIG_ENDIAN ? digits : __builtin_bswap64(digits);
}

/* As "%16x". */
static inline void write_hex_column(char *column, u64 value)
{
	/* Clearing one bit turns '0' into ' '. */
	static const char blanks[2 * HEX_COLUMN_WIDTH] = { [0 ... HEX_COLUMN_WIDTH - 1] =
								   '0' ^ ' ' };
	const char *blank = blanks + HEX_COLUMN_WIDTH - __builtin_clzll(value | 1) / 4;
	u64 halves[] = { hex_digits(value >> 32) ^ load_u64(blank, false),
			 hex_digits(value) ^ load_u64(blank + sizeof(u64), false) };

	memcpy(column, halves, sizeof(halves));
}
