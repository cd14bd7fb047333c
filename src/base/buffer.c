#include "base/buffer.h"

#include <endian.h>
#include <stdio.h>

#include "base/digits.h"
#include "base/vector.h"

#define FIRST_CAPACITY ((size_t)64)
#define MOST_DIGITS 20
#define USUAL_WIDTH ((size_t)16)
#define PLAIN_BLOCK 16

bool buffer_grow(struct buffer *buffer, size_t more)
{
	/* The extra byte is for buffer_terminate(). */
	if (more < SIZE_MAX / 2 - buffer->size &&
	    vector_grow(&buffer->data, &buffer->capacity,
			MAX(buffer->size + more + 1, FIRST_CAPACITY), 1))
		return true;
	buffer->failed = true;
	return false;
}

void buffer_repeat(struct buffer *buffer, char character, size_t count)
{
	char *room = buffer_reserve(buffer, count);

	if (room) {
		memset(room, character, count);
		buffer->size += count;
	}
}

static void append_padded(struct buffer *buffer, const char *text, size_t length, int width)
{
	size_t total = MAX(length, (size_t)abs(width));
	char *room = buffer_reserve(buffer, total);

	if (!room)
		return;
	if (total > length)
		memset(room, ' ', total);
	memcpy(width < 0 ? room : room + total - length, text, length);
	buffer->size += total;
}

void buffer_padded(struct buffer *buffer, const char *text, int width)
{
	append_padded(buffer, text, strlen(text), width);
}

static size_t count_digits(u64 value)
{
	size_t count = 1;

	for (u64 power = 10; value >= power && count < MOST_DIGITS; power *= 10)
		count++;
	return count;
}

static NEVER_INLINE void append_any_decimal(struct buffer *buffer, u64 value, bool negative,
					    int width, char fill)
{
	size_t length = count_digits(value) + negative, total = MAX(length, (size_t)abs(width));
	char *room = buffer_reserve(buffer, total);

	if (!room)
		return;
	memset(room, fill, total);

	char *at = room + (width < 0 ? length : total);

	do {
		*--at = (char)('0' + value % 10);
		value /= 10;
	} while (value);
	if (negative)
		at[-1] = '-';
	buffer->size += total;
}

static ALWAYS_INLINE void append_decimal(struct buffer *buffer, u64 value, bool negative, int width,
					 char fill)
{
	if (unlikely(negative || value >= 100000000 || (unsigned int)width > USUAL_WIDTH ||
		     buffer->capacity - buffer->size <= 2 * USUAL_WIDTH)) {
		append_any_decimal(buffer, value, negative, width, fill);
		return;
	}

	u64 digits = spread_digits(value);
	size_t zeros = __builtin_ctzll(digits | BIT(56)) / 8, length = sizeof(digits) - zeros;
	size_t total = MAX(length, (size_t)width);
	u64 text = htole64((digits + ZERO_DIGITS) >> zeros * 8);
	char *room = buffer->data + buffer->size;

	buffer->size += total;
	/* Constant sizes take no calls. */
	memset(room, fill, USUAL_WIDTH);
	memcpy(room + total - length, &text, sizeof(text));
}

void buffer_signed(struct buffer *buffer, s64 value, int width)
{
	append_decimal(buffer, value < 0 ? -(u64)value : (u64)value, value < 0, width, ' ');
}

void buffer_decimal(struct buffer *buffer, u64 value, int width)
{
	append_decimal(buffer, value, false, width, ' ');
}

void buffer_decimal_zeros(struct buffer *buffer, u64 value, int width)
{
	append_decimal(buffer, value, false, width, '0');
}

void buffer_hex(struct buffer *buffer, u64 value, int width)
{
	char column[HEX_COLUMN_WIDTH];

	append_padded(buffer, column, write_hex(column, value), width);
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
	for (size_t wanted = 0; buffer_reserve(buffer, wanted);) {
		size_t room = buffer->capacity - buffer->size;
		va_list copy;

		va_copy(copy, arguments);
		int length = vsnprintf(buffer->data + buffer->size, room, format, copy);
		va_end(copy);
		if (length < 0) {
			buffer->failed = true;
			return;
		}
		wanted = length;
		if (wanted < room) {
			buffer->size += wanted;
			return;
		}
	}
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	buffer_vprintf(buffer, format, arguments);
	va_end(arguments);
}

static bool is_control(u8 byte)
{
	return byte < ' ' || byte == 0x7f;
}

/* The length of the character at `at`; 0 if it is ill-formed, a control or not allowed in XML. */
static size_t printable_length(const u8 *at)
{
	static const u32 smallest[] = { [2] = 0xa0, [3] = 0x800, [4] = 0x10000 };

	if (*at < 0x80)
		return !is_control(*at);
	if (*at < 0xc0 || *at >= 0xf8)
		return 0;

	size_t length = 2 + (*at >= 0xe0) + (*at >= 0xf0);
	u32 code = *at & 0x7f >> length;

	for (size_t i = 1; i < length; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (at[i] & 0x3f);
	}

	bool reserved =
		(code >= 0xd800 && code < 0xe000) || (code | 1) == 0xffff || code > 0x10ffff;

	return code < smallest[length] || reserved ? 0 : length;
}

static inline bool is_plain_block(const char *text)
{
	u8 odd = 0;

	for (size_t i = 0; i < PLAIN_BLOCK; i++)
		odd |= (u8)(text[i] - ' ') > '~' - ' ';
	return !odd;
}

/* How many leading bytes are printable ASCII, as far as blocks that take one vector test tell. */
static size_t plain_blocks(const char *text, const char *end)
{
	const char *at = text;

	while (end - at >= PLAIN_BLOCK && is_plain_block(at))
		at += PLAIN_BLOCK;
	if (at > text && end - at < PLAIN_BLOCK && is_plain_block(end - PLAIN_BLOCK))
		at = end;
	return at - text;
}

void buffer_printable(struct buffer *buffer, const char *text)
{
	const char *end = text + strlen(text);

	while (*text) {
		size_t plain = plain_blocks(text, end);

		for (size_t length; (length = printable_length((const u8 *)text + plain));)
			plain += length;
		buffer_append(buffer, text, plain);
		text += plain;
		if (*text)
			buffer_printf(buffer, "\\x%02x", (u8)*text++);
	}
}

const char *buffer_terminate(struct buffer *buffer)
{
	char *end = buffer_reserve(buffer, 0);

	if (!end || buffer->failed)
		return "";
	*end = '\0';
	return buffer->data;
}

void buffer_trim(struct buffer *buffer)
{
	char *data =
		buffer->data && !buffer->failed ? realloc(buffer->data, buffer->size + 1) : NULL;

	if (data)
		*buffer = (struct buffer){ data, buffer->size, buffer->size + 1 };
}

void buffer_deinit(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){};
}
