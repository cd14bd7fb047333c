#include "views/json.h"

static inline struct buffer *begin_value(struct json *json, const char *key)
{
	struct buffer *out = &json->stream->text;

	if (json->after_value) {
		output_stream_drain(json->stream);
		buffer_char(out, ',');
	}
	json->after_value = true;
	if (key) {
		buffer_char(out, '"');
		buffer_string(out, key);
		buffer_string(out, "\":");
	}
	return out;
}

void json_open(struct json *json, const char *key, char bracket)
{
	buffer_char(begin_value(json, key), bracket);
	json->after_value = false;
}

void json_close(struct json *json, char bracket)
{
	buffer_char(&json->stream->text, bracket);
	json->after_value = true;
}

void json_literal(struct json *json, const char *key, const char *literal)
{
	buffer_string(begin_value(json, key), literal);
}

/* Only "</" and "<!" can end or derail a script element, and C++ names are full of other "<". */
static void append_escaped(struct buffer *out, const char *text)
{
	while (*text) {
		size_t plain = strcspn(text, "\"\\<");

		buffer_append(out, text, plain);
		text += plain;
		if (*text == '<') {
			buffer_string(out, text[1] == '/' || text[1] == '!' ? "\\u003c" : "<");
			text++;
		} else if (*text) {
			buffer_char(out, '\\');
			buffer_char(out, *text++);
		}
	}
}

static bool is_plain_ascii(const char *text)
{
	while (*text >= ' ' && *text <= '~')
		text++;
	return !*text;
}

void json_quote(struct buffer *out, const char *text)
{
	CLEANUP(buffer_deinit) struct buffer printable = {};

	if (!is_plain_ascii(text)) {
		buffer_printable(&printable, text);
		text = buffer_terminate(&printable);
	}
	buffer_char(out, '"');
	append_escaped(out, text);
	buffer_char(out, '"');
	out->failed |= printable.failed;
}

void json_string(struct json *json, const char *key, const char *text)
{
	if (text)
		json_quote(begin_value(json, key), text);
	else
		json_literal(json, key, "null");
}

void json_unsigned(struct json *json, const char *key, u64 value)
{
	buffer_decimal(begin_value(json, key), value, 0);
}

void json_signed(struct json *json, const char *key, s64 value)
{
	buffer_signed(begin_value(json, key), value, 0);
}

void json_address(struct json *json, const char *key, u64 address)
{
	struct buffer *out = begin_value(json, key);

	buffer_string(out, "\"0x");
	buffer_hex(out, address, 0);
	buffer_char(out, '"');
}

void json_fixed(struct json *json, const char *key, u64 value, int decimals)
{
	struct buffer *out = begin_value(json, key);
	u64 unit = 1;

	for (int i = 0; i < decimals; i++)
		unit *= 10;
	buffer_decimal(out, value / unit, 0);
	buffer_char(out, '.');
	buffer_decimal_zeros(out, value % unit, decimals);
}

void json_end_line(struct json *json)
{
	buffer_char(&json->stream->text, '\n');
	json->after_value = false;
	output_stream_drain(json->stream);
}
