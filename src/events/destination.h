/*
 * Where the records of a live measurement go: to a file, to a pipe, or to a consumer in this
 * process. A stage is a destination that passes records on to another, and may change them, add to
 * them or hold them back on the way.
 *
 * Records come in runs that lie side by side in memory, so that they get from a ring to a file
 * without a copy. Each ring's records are in order of time, but the rings are emptied one by one.
 */
#pragma once

#include "formats/perfdata/compose.h"

/* What a commit asks for. With none of these, it only ends a pass over the rings. */
enum commit_step {
	/* No record that follows is older than the end of the round before this one. */
	COMMIT_END_ROUND = 1 << 0,
	/* Hand what there is to the operating system, or to whoever is waiting for it. */
	COMMIT_FLUSH = 1 << 1,
	/* Pass on all that is held back, since what follows must make sense without it. */
	COMMIT_END_PART = 1 << 2,
	/* With the last one: nothing follows, so even slow work is waited for. */
	COMMIT_END_ALL = 1 << 3,
	/* As COMMIT_END_ROUND, but amendments with the hashes of files may still follow. */
	COMMIT_END_ROUND_BUT_HASHES = 1 << 4,
};

/* To be embedded in the state of whatever implements it. Either call may return error_stop(). */
struct destination {
	/* Whole records in the host's byte order, which are valid only during the call. */
	struct error *(*write)(struct destination *destination, struct bytes records);
	/* `steps` are commit_steps. */
	struct error *(*commit)(struct destination *destination, unsigned int steps);
};

MUST_CHECK static inline struct error *destination_write(struct destination *destination,
							 struct bytes records)
{
	return records.size ? destination->write(destination, records) : NULL;
}

MUST_CHECK static inline struct error *destination_commit(struct destination *destination,
							  unsigned int steps)
{
	return destination->commit(destination, steps);
}

/* Checks a composer, writes its records, and empties it. */
MUST_CHECK static inline struct error *destination_take(struct destination *destination,
							struct composer *composer)
{
	struct bytes records = buffer_bytes(&composer->out);

	composer->out.size = 0;
	return composer_check(composer) ?: destination_write(destination, records);
}

/* For a stage that leaves out one of `records`: writes those before it, and keeps those after. */
MUST_CHECK static inline struct error *destination_skip(struct destination *destination,
							struct bytes *records,
							const struct record *record)
{
	struct bytes before = { records->data, record->data - records->data };

	records->data += before.size + record->size;
	records->size -= before.size + record->size;
	return destination_write(destination, before);
}

/* Takes the first of the records that a destination was given; false if none is left. */
static inline bool records_next(struct bytes *records, const struct events *events,
				struct record *record)
{
	if (!records->size)
		return false;
	*record = (struct record){};
	record_read_header(record, records->data, false);
	record_identify(record, events);
	records->data += record->size;
	records->size -= record->size;
	return true;
}
