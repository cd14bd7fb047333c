#include "formats/jitdump/records.h"

#define PREFIX_SIZE 16
/* Kinds that we do not know are skipped; this leaves room for many. */
#define KIND_LIMIT 256
/* A load may follow a line table and unwind tables. */
#define MOST_TABLES 2
#define LONGEST_NAME (4 * KIB)
#define MOST_PADDING 8

struct cursor jit_record_take(struct cursor *records, u32 *kind, u64 *time)
{
	*kind = cursor_u32(records);

	u64 size = cursor_u32(records);

	*time = cursor_u64(records);
	return cursor_split(records, size - PREFIX_SIZE);
}

u64 jit_record_end(const struct jitdump *dump, u64 offset)
{
	struct cursor records = cursor_from(dump->image, offset, dump->swap);
	u32 kind;
	u64 time;

	jit_record_take(&records, &kind, &time);
	return records.failed || kind >= KIND_LIMIT ? 0 : records.at - dump->image.data;
}

bool jit_records_are_unfinished(const struct jitdump *dump, u64 offset)
{
	struct cursor records = cursor_from(dump->image, offset, dump->swap);
	size_t left = cursor_left(&records);
	u32 kind = cursor_u32(&records), size = cursor_u32(&records);

	return left < PREFIX_SIZE || (kind <= CODE_UNWINDING && size > left) || (!kind && !size);
}

/* Its name and its code must fill it. */
static bool is_sound_load(struct cursor body)
{
	cursor_skip(&body, 2 * sizeof(u32) + 2 * sizeof(u64)); /* its writer and its addresses */

	u64 code_size = cursor_u64(&body);

	cursor_skip(&body, sizeof(u64)); /* its number */

	u64 room = cursor_left(&body) - code_size;

	if (body.failed || !code_size || code_size >= cursor_left(&body) || room > LONGEST_NAME)
		return false;

	size_t length = strnlen((const char *)body.at, room);

	return length && length < room && room - length <= MOST_PADDING + 1;
}

static bool leads_to_a_load(struct cursor records)
{
	for (size_t tables = 0; tables <= MOST_TABLES; tables++) {
		u32 kind;
		u64 time;
		struct cursor body = jit_record_take(&records, &kind, &time);

		if (body.failed)
			return false;
		if (kind != CODE_LINES && kind != CODE_UNWINDING)
			return kind == CODE_LOAD && is_sound_load(body);
	}
	return false;
}

u64 jit_records_search(const struct jitdump *dump, u64 offset, u64 limit)
{
	while (offset < limit && !leads_to_a_load(cursor_from(dump->image, offset, dump->swap)))
		offset++;
	return offset;
}
