/*
 * Lines and fields of text files as people bring them: with a byte order mark, CRLF, blank lines,
 * stray white space or 0x prefixes. A `struct text` is consumed from the front and has no NUL.
 */
#pragma once

#include "base/common.h"

struct text {
	const char *at, *end;
};

/* Drops a UTF-8 byte order mark. */
struct text text_from_file(struct bytes contents);

static inline struct text text_from_string(const char *string)
{
	return (struct text){ string, string + strlen(string) };
}

static inline size_t text_length(struct text text)
{
	return text.end - text.at;
}

static inline bool text_equals(struct text text, const char *string)
{
	return text_length(text) == strlen(string) && !memcmp(text.at, string, text_length(text));
}

static inline int hex_digit(char character)
{
	if (character >= '0' && character <= '9')
		return character - '0';
	character |= 0x20;
	return character >= 'a' && character <= 'f' ? character - 'a' + 10 : -1;
}

struct text text_trim(struct text text);

/* Takes the next line that is not blank, trimmed. Counts all lines in `number`, if given. */
bool text_next_line(struct text *text, struct text *line, size_t *number);

/* Takes what comes before the next `separator`, trimmed. False when nothing is left. */
bool text_next_field(struct text *text, char separator, struct text *field);

/* These skip white space first. The numbers fail without a digit and on overflow. */
struct text text_word(struct text *text);
bool text_hex(struct text *text, u64 *value);
bool text_decimal(struct text *text, u64 *value);

/* Whether `word` is one of those in `list`, which has white space between them. */
bool text_has_word(const char *list, const char *word);
