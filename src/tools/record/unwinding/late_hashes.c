#include "tools/record/unwinding/late_hashes.h"

#include "base/local_id.h"

void late_hashes_deinit(struct late_hashes *hashes)
{
	buffer_deinit(&hashes->waiting);
	buffer_deinit(&hashes->spare);
}

bool late_hashes_divert(struct late_hashes *hashes, const struct record *record)
{
	struct mmap_record mapping = {};

	error_destroy(mmap_record_parse(record, &mapping));
	if (local_id_kind(&mapping.build_id) == LOCAL_ID_CONTENTS) {
		buffer_append(&hashes->waiting, record->data, record->size);
		return true;
	}
	if (!mapping.build_id.size &&
	    (!hashes->are_expected || record->time < hashes->expected_since)) {
		hashes->are_expected = true;
		hashes->expected_since = record->time;
	}
	return false;
}

struct error *late_hashes_write(struct late_hashes *hashes, struct bytes records,
				const struct events *events, bool is_last,
				struct destination *destination)
{
	struct buffer waiting = hashes->waiting;
	struct record record;

	TRY(buffer_check(&waiting));
	TRY(destination_write(destination, records));
	while (records_next(&records, events, &record))
		hashes->written_until = MAX(hashes->written_until, record.time);
	hashes->waiting = hashes->spare;
	hashes->waiting.size = 0;
	hashes->spare = waiting;
	for (struct bytes rest = buffer_bytes(&waiting); records_next(&rest, events, &record);) {
		if (is_last || record.time < hashes->written_until)
			TRY(destination_write(destination,
					      (struct bytes){ record.data, record.size }));
		else
			buffer_append(&hashes->waiting, record.data, record.size);
	}
	return NULL;
}
