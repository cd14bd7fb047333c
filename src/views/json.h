/*
 * Writes JSON, and places the commas. A `key` names a member of an object, and is NULL inside an
 * array. The text is valid UTF-8 and safe inside an HTML script element, whatever the strings hold.
 */
#pragma once

#include "views/output_stream.h"

struct json {
	struct output_stream *stream;
	bool after_value;
};

/* `bracket` is one of [ { and ] } respectively. */
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);

/* A NULL `text` is null. */
void json_string(struct json *json, const char *key, const char *text);
void json_unsigned(struct json *json, const char *key, u64 value);
void json_signed(struct json *json, const char *key, s64 value);
/* As a string, since many readers keep only 53 bits of a number. */
void json_address(struct json *json, const char *key, u64 address);
/* `value` divided by ten to the power of `decimals`. */
void json_fixed(struct json *json, const char *key, u64 value, int decimals);
/* `literal` is JSON already. */
void json_literal(struct json *json, const char *key, const char *literal);

/* A string alone, for a writer that lays its text out itself. */
void json_quote(struct buffer *out, const char *text);

void json_end_line(struct json *json);

static inline void json_bool(struct json *json, const char *key, bool value)
{
	json_literal(json, key, value ? "true" : "false");
}
