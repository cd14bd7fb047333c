/*
 * The checked reader for all external bytes. A read past the end gives zero and marks the cursor as
 * failed, for good, so a parser reads a whole structure and checks once.
 */
#pragma once

#include "base/common.h"

struct cursor {
	const u8 *at, *end;
	bool swap; /* the bytes are not in the host's order */
	bool failed;
};

/* Unaligned loads, for bytes whose bounds were already checked. */
static inline u16 load_u16(const void *at, bool swap)
{
	u16 value;

	memcpy(&value, at, sizeof(value));
	return swap ? __builtin_bswap16(value) : value;
}

static inline u32 load_u32(const void *at, bool swap)
{
	u32 value;

	memcpy(&value, at, sizeof(value));
	return swap ? __builtin_bswap32(value) : value;
}

static inline u64 load_u64(const void *at, bool swap)
{
	u64 value;

	memcpy(&value, at, sizeof(value));
	return swap ? __builtin_bswap64(value) : value;
}

/* The inverse, for an integer of 1 to 8 bytes. */
static inline void store_uint(u8 *at, u64 value, size_t size, bool swap)
{
	for (size_t i = 0; i < size; i++, value >>= 8)
		at[swap != HOST_BIG_ENDIAN ? size - 1 - i : i] = (u8)value;
}

static inline struct cursor cursor_over(struct bytes bytes, bool swap)
{
	const u8 *at = bytes.data ? bytes.data : (const u8 *)"";

	return (struct cursor){ .at = at, .end = at + bytes.size, .swap = swap };
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return cursor->end - cursor->at;
}

static inline void cursor_fail(struct cursor *cursor)
{
	cursor->at = cursor->end;
	cursor->failed = true;
}

/* Consumes `size` bytes and returns where they start, or NULL. */
static inline const u8 *cursor_take(struct cursor *cursor, u64 size)
{
	const u8 *start = cursor->at;

	if (unlikely(size > cursor_left(cursor))) {
		cursor_fail(cursor);
		return NULL;
	}
	cursor->at += size;
	return start;
}

/* The same for an untrusted count of elements. */
static inline const u8 *cursor_take_array(struct cursor *cursor, u64 count, size_t element_size)
{
	u64 size;

	if (unlikely(__builtin_mul_overflow(count, element_size, &size)))
		size = UINT64_MAX;
	return cursor_take(cursor, size);
}

static inline void cursor_skip(struct cursor *cursor, u64 size)
{
	cursor_take(cursor, size);
}

static inline struct bytes cursor_bytes(struct cursor *cursor, u64 size)
{
	const u8 *start = cursor_take(cursor, size);

	return (struct bytes){ start, start ? size : 0 };
}

/* Consumes `size` bytes and returns a cursor over just them. */
static inline struct cursor cursor_split(struct cursor *cursor, u64 size)
{
	struct cursor part = cursor_over(cursor_bytes(cursor, size), cursor->swap);

	part.failed = cursor->failed;
	return part;
}

/* A cursor from `offset` to the end of `bytes`; failed if that is outside them. */
static inline struct cursor cursor_from(struct bytes bytes, u64 offset, bool swap)
{
	struct cursor cursor = cursor_over(bytes, swap);

	cursor_skip(&cursor, offset);
	return cursor;
}

static inline u8 cursor_u8(struct cursor *cursor)
{
	const u8 *at = cursor_take(cursor, sizeof(u8));

	return at ? *at : 0;
}

static inline u16 cursor_u16(struct cursor *cursor)
{
	const u8 *at = cursor_take(cursor, sizeof(u16));

	return at ? load_u16(at, cursor->swap) : 0;
}

static inline u32 cursor_u32(struct cursor *cursor)
{
	const u8 *at = cursor_take(cursor, sizeof(u32));

	return at ? load_u32(at, cursor->swap) : 0;
}

static inline u64 cursor_u64(struct cursor *cursor)
{
	const u8 *at = cursor_take(cursor, sizeof(u64));

	return at ? load_u64(at, cursor->swap) : 0;
}

/* An unsigned integer of 1 to 8 bytes; any other size fails. */
u64 cursor_uint(struct cursor *cursor, size_t size);

u64 cursor_long_uleb128(struct cursor *cursor);

/* Most numbers in DWARF take one byte. */
static inline u64 cursor_uleb128(struct cursor *cursor)
{
	if (likely(cursor->at < cursor->end && *cursor->at < 0x80))
		return *cursor->at++;
	return cursor_long_uleb128(cursor);
}

s64 cursor_sleb128(struct cursor *cursor);

/* A string with its NUL inside the bounds; "" on failure. */
const char *cursor_string(struct cursor *cursor);
