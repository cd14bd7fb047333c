#include "formats/perfdata/resync.h"

#include "formats/perfdata/sample.h"

#define RECORDS_IN_A_ROW 3

bool resync_header_is_sound(const struct record *record)
{
	return record->size >= RECORD_HEADER_SIZE && record_type_is_known(record->type);
}

/* Stricter than reading is, since stack copies are full of small numbers that look like headers. */
static bool is_convincing(struct record *record, const struct events *events)
{
	struct sample sample;

	if (!resync_header_is_sound(record) || record->size % sizeof(u64))
		return false;
	if (record->type == RECORD_FINISHED_ROUND)
		return record->size == RECORD_HEADER_SIZE && !record->misc;
	record_identify(record, events);
	if (record->type == RECORD_SAMPLE)
		return record->event && sample_parse(record, &sample) && !sample.rest.size;
	return record->event && record->size >= RECORD_HEADER_SIZE + record->event->trailer_size;
}

bool resync_finds_records(struct bytes bytes, const struct events *events, bool swap)
{
	struct cursor cursor = cursor_over(bytes, swap);

	for (int found = 0; found < RECORDS_IN_A_ROW; found++) {
		struct record record;

		if (cursor_left(&cursor) < RECORD_HEADER_SIZE)
			return found && !cursor_left(&cursor);
		record_read_header(&record, cursor.at, swap);
		if (!cursor_take(&cursor, record.size) || !is_convincing(&record, events))
			return false;
	}
	return true;
}

size_t resync_true_sample_size(struct bytes bytes, const struct events *events, bool swap)
{
	struct record record;
	struct sample sample;

	if (bytes.size < RECORD_HEADER_SIZE)
		return 0;
	record_read_header(&record, bytes.data, swap);
	if (record.type != RECORD_SAMPLE)
		return 0;
	record.size = MIN(record.size, bytes.size);
	record_identify(&record, events);
	if (!record.event || !sample_parse(&record, &sample) ||
	    !resync_finds_records(sample.rest, events, swap))
		return 0;
	return record.size - sample.rest.size;
}
