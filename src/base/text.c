#include "base/text.h"

static bool is_space(char character)
{
	return character == ' ' || (character >= '\t' && character <= '\r');
}

static void skip_spaces(struct text *text)
{
	while (text->at < text->end && is_space(*text->at))
		text->at++;
}

struct text text_from_file(struct bytes contents)
{
	static const char mark[] = { '\xef', '\xbb', '\xbf' };
	const char *start = contents.data ? (const char *)contents.data : "";
	struct text text = { start, start + contents.size };

	if (contents.size >= sizeof(mark) && memcmp(start, mark, sizeof(mark)) == 0)
		text.at += sizeof(mark);
	return text;
}

struct text text_trim(struct text text)
{
	skip_spaces(&text);
	while (text.end > text.at && is_space(text.end[-1]))
		text.end--;
	return text;
}

bool text_next_field(struct text *text, char separator, struct text *field)
{
	if (text->at == text->end)
		return false;

	const char *stop = memchr(text->at, separator, text_length(*text));

	*field = text_trim((struct text){ text->at, stop ? stop : text->end });
	text->at = stop ? stop + 1 : text->end;
	return true;
}

bool text_next_line(struct text *text, struct text *line, size_t *number)
{
	while (text_next_field(text, '\n', line)) {
		if (number)
			++*number;
		if (text_length(*line))
			return true;
	}
	return false;
}

struct text text_word(struct text *text)
{
	skip_spaces(text);

	const char *start = text->at;

	while (text->at < text->end && !is_space(*text->at))
		text->at++;
	return (struct text){ start, text->at };
}

static inline bool read_number(struct text *text, int base, u64 *value)
{
	const char *at = text->at;
	u64 number = 0;

	for (; at < text->end; at++) {
		int digit = hex_digit(*at);

		if (digit < 0 || digit >= base)
			break;
		if (__builtin_mul_overflow(number, base, &number) ||
		    __builtin_add_overflow(number, digit, &number))
			return false;
	}
	if (at == text->at)
		return false;
	text->at = at;
	*value = number;
	return true;
}

bool text_hex(struct text *text, u64 *value)
{
	skip_spaces(text);
	if (text_length(*text) > 2 && text->at[0] == '0' && (text->at[1] | 0x20) == 'x')
		text->at += 2;
	return read_number(text, 16, value);
}

bool text_decimal(struct text *text, u64 *value)
{
	skip_spaces(text);
	return read_number(text, 10, value);
}

bool text_has_word(const char *list, const char *word)
{
	for (struct text rest = text_from_string(list); text_length(rest);) {
		if (text_equals(text_word(&rest), word))
			return true;
	}
	return false;
}
