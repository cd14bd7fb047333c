/*
 * Text as a terminal shows it: most characters take one column, East Asian ones two, and combining
 * marks none. The text must be printable, as buffer_printable() leaves it. It is UTF-8 whatever the
 * locale, so that the output does not depend on that.
 */
#pragma once

#include "base/buffer.h"
#include "base/text.h"

size_t text_columns(struct text text);

static inline size_t string_columns(const char *string)
{
	return text_columns(text_from_string(string));
}

/* These three work on the cell that `buffer` holds from `start` to its end. */
size_t cell_columns(const struct buffer *buffer, size_t start);

/* Drops the characters that do not fit. */
void cell_cut(struct buffer *buffer, size_t start, size_t columns);

/* Adds spaces on the left, or for a negative width on the right, as buffer_padded() does. */
void cell_pad(struct buffer *buffer, size_t start, int width);
