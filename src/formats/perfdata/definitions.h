/* Records that define what a file's header would: in pipes, and in simpleperf's files. */
#pragma once

#include "formats/perfdata/recording.h"

/* Applies them from the start: all of a saved pipe, otherwise those before the first sample. */
MUST_CHECK struct error *definitions_read(struct recording *recording);

/* Applies the later ones, once a real pipe has been copied to a file. */
MUST_CHECK struct error *definitions_read_rest(struct recording *recording);

/* For a real pipe's later records, of which only new events and build IDs still count. */
MUST_CHECK struct error *definitions_apply_late(struct recording *recording,
						const struct record *record);
