/* Records that define what a file's header would: in pipes, and in simpleperf's files. */
#pragma once

#include "formats/perfdata/recording.h"

/* Applies them from the start: all of a saved pipe, otherwise those before the first sample. */
MUST_CHECK struct error *definitions_read(struct recording *recording);

/* Applies the later ones, once a real pipe has been copied to a file. */
MUST_CHECK struct error *definitions_read_rest(struct recording *recording);

/* Of a real pipe's records after those, new events and build IDs still count. */
static inline bool definitions_are_late(const struct recording *recording,
					const struct record *record)
{
	return (record->type == RECORD_ATTR || record->type == RECORD_BUILD_ID) &&
	       record->offset >= recording->defined_up_to;
}

MUST_CHECK struct error *definitions_apply_late(struct recording *recording,
						const struct record *record);
