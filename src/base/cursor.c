#include "base/cursor.h"

u64 cursor_uint(struct cursor *cursor, size_t size)
{
	if (size == sizeof(u32))
		return cursor_u32(cursor);
	if (size == sizeof(u64))
		return cursor_u64(cursor);

	bool big_endian = cursor->swap != HOST_BIG_ENDIAN;
	const u8 *at = cursor_take(cursor, size >= 1 && size <= sizeof(u64) ? size : UINT64_MAX);
	u64 value = 0;

	for (size_t i = 0; at && i < size; i++)
		value = value << 8 | at[big_endian ? i : size - 1 - i];
	return value;
}

/* Gives the number of bits read through `bits`, which may pass 64 in a padded number. */
static u64 read_leb128(struct cursor *cursor, size_t *bits)
{
	u64 value = 0;

	for (*bits = 0; cursor->at < cursor->end;) {
		u8 byte = *cursor->at++;

		if (*bits < 64)
			value |= (u64)(byte & 0x7f) << *bits;
		*bits += 7;
		if (!(byte & 0x80))
			return value;
	}
	cursor_fail(cursor);
	*bits = 64;
	return 0;
}

u64 cursor_long_uleb128(struct cursor *cursor)
{
	size_t bits;

	return read_leb128(cursor, &bits);
}

s64 cursor_sleb128(struct cursor *cursor)
{
	size_t bits;
	u64 value = read_leb128(cursor, &bits);

	if (bits < 64 && (value & BIT(bits - 1)))
		value |= UINT64_MAX << bits;
	return (s64)value;
}

const char *cursor_string(struct cursor *cursor)
{
	const u8 *nul = memchr(cursor->at, 0, cursor_left(cursor));

	if (!nul) {
		cursor_fail(cursor);
		return "";
	}
	return (const char *)cursor_take(cursor, nul + 1 - cursor->at);
}
