/*
 * Growing output, text or binary. All zeros is empty. When memory runs out the buffer is marked as
 * failed and drops what does not fit, so a writer appends freely and checks once.
 */
#pragma once

#include <stdarg.h>

#include "base/error.h"

struct buffer {
	char *data;
	size_t size, capacity;
	bool failed;
};

MUST_CHECK bool buffer_grow(struct buffer *buffer, size_t more);

/* Room for `more` bytes at the end, or NULL. The caller adds what it wrote to buffer->size. */
static inline char *buffer_reserve(struct buffer *buffer, size_t more)
{
	if (unlikely(more >= buffer->capacity - buffer->size) && !buffer_grow(buffer, more))
		return NULL;
	return buffer->data + buffer->size;
}

static inline void buffer_append(struct buffer *buffer, const void *data, size_t size)
{
	char *room = buffer_reserve(buffer, size);

	if (likely(room && size)) {
		memcpy(room, data, size);
		buffer->size += size;
	}
}

static inline void buffer_char(struct buffer *buffer, char character)
{
	buffer_append(buffer, &character, 1);
}

static inline void buffer_string(struct buffer *buffer, const char *text)
{
	buffer_append(buffer, text, strlen(text));
}

void buffer_repeat(struct buffer *buffer, char character, size_t count);

/* As printf's %*s, %*d, %*u, %0*u and %*x, but fast. A negative width pads on the right. */
void buffer_padded(struct buffer *buffer, const char *text, int width);
void buffer_signed(struct buffer *buffer, s64 value, int width);
void buffer_decimal(struct buffer *buffer, u64 value, int width);
void buffer_decimal_zeros(struct buffer *buffer, u64 value, int width);
void buffer_hex(struct buffer *buffer, u64 value, int width);

void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

/*
 * Appends `text` with \xNN for the bytes of control characters, C1 included, and for bytes that are
 * not UTF-8. So it cannot steer a terminal or end a line, and is valid in JSON and XML.
 */
void buffer_printable(struct buffer *buffer, const char *text);

/* The contents as a string, until the next change; "" after a failure. */
const char *buffer_terminate(struct buffer *buffer);

static inline struct bytes buffer_bytes(const struct buffer *buffer)
{
	return (struct bytes){ (const u8 *)buffer->data, buffer->size };
}

MUST_CHECK static inline struct error *buffer_check(const struct buffer *buffer)
{
	return buffer->failed ? error_no_memory() : NULL;
}

/* Gives back the room that it does not use. */
void buffer_trim(struct buffer *buffer);
void buffer_deinit(struct buffer *buffer);
