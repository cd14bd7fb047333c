/* The header of a perf.data, and in the file form the sections that it points to. */
#pragma once

#include "formats/perfdata/recording.h"

/* Tells the form and the byte order from the first PIPE_HEADER_SIZE bytes. */
MUST_CHECK struct error *file_header_identify(struct recording *recording, struct bytes start);

/* Reads the events and the raw features, and finds where the first part's records lie. */
MUST_CHECK struct error *file_header_read(struct recording *recording);

/* Whether a file begins as a perf.data does. */
bool file_has_recording_magic(int fd);
