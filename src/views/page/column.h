/*
 * A long list of numbers inside the page. Each is a LEB128, and the whole is deflated and written
 * as a JSON string in base64. Browsers undo the last two steps themselves; web/column.js does the
 * rest. Small and repeated numbers take the least room, so store differences where they are so.
 */
#pragma once

#include "views/json.h"
#include "views/varint.h"

/* Adds the step from *previous to `value`, with its sign in the lowest bit. */
static inline void column_add_step(struct buffer *column, u64 *previous, u64 value)
{
	put_varint(column,
		   value >= *previous ? 2 * (value - *previous) : 2 * (*previous - value) - 1);
	*previous = value;
}

MUST_CHECK struct error *json_column(struct json *json, const char *key,
				     const struct buffer *column);
