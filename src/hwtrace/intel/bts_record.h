/* The records of Intel's Branch Trace Store. */
#pragma once

#include "base/cursor.h"

#define BTS_RECORD_SIZE 24

struct bts_record {
	u64 from, to;
};

/* Returns how many bytes it used; 0 if there is no whole record. */
static inline size_t bts_record_parse(struct bytes data, struct bts_record *record)
{
	struct cursor cursor = cursor_over(data, HOST_BIG_ENDIAN);

	record->from = cursor_u64(&cursor);
	record->to = cursor_u64(&cursor);
	cursor_skip(&cursor, sizeof(u64)); /* flags, which processors do not fill reliably */
	return cursor.failed ? 0 : BTS_RECORD_SIZE;
}
