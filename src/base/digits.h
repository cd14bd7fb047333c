/* Numbers as text, many digits at a time, for where every sample or frame has some. */
#pragma once

#include <endian.h>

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

/* The compiler keeps it in a vector register, where the CPU has them. */
typedef s8 hex_column __attribute__((vector_size(HEX_COLUMN_WIDTH)));

static inline void fill_hex_column(hex_column *column, u64 value)
{
	typedef u64 words __attribute__((vector_size(HEX_COLUMN_WIDTH)));
	const words bytes = { htobe64(value) };
	hex_column high = (hex_column)(bytes >> 4) & 0xf, low = (hex_column)bytes & 0xf;
	hex_column digits = { high[0], low[0], high[1], low[1], high[2], low[2], high[3], low[3],
			      high[4], low[4], high[5], low[5], high[6], low[6], high[7], low[7] };

	*column = digits + '0' + ((digits > 9) & ('a' - '0' - 10));
}

static inline unsigned int leading_hex_zeros(u64 value)
{
	return __builtin_clzll(value | 1) / 4;
}

/* As "%x", but it spoils a whole column. Returns the number of digits. */
static inline size_t write_hex(char *to, u64 value)
{
	hex_column column;

	fill_hex_column(&column, value << 4 * leading_hex_zeros(value));
	memcpy(to, &column, sizeof(column));
	return HEX_COLUMN_WIDTH - leading_hex_zeros(value);
}

/* As "%16x". */
static inline void write_hex_column(char *to, u64 value)
{
	/* Clearing one bit turns '0' into ' '. */
	static const char blanks[2 * HEX_COLUMN_WIDTH] = { [0 ... HEX_COLUMN_WIDTH - 1] =
								   '0' ^ ' ' };
	hex_column column, blank;

	fill_hex_column(&column, value);
	memcpy(&blank, blanks + HEX_COLUMN_WIDTH - leading_hex_zeros(value), sizeof(blank));
	column ^= blank;
	memcpy(to, &column, sizeof(column));
}
