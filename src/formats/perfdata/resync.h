/* Tells records from garbage, to find the intact ones that follow damage. */
#pragma once

#include "formats/perfdata/record.h"

/* A search is only sure of itself with this many bytes in view, or all that are left. */
#define RESYNC_LOOKAHEAD (3 * ((size_t)RECORD_MAX_SIZE + 1))

/* Whether a header could start a record of a type that we know. */
bool resync_header_is_sound(const struct record *record);

/* Whether `bytes` start with several records in a row, or with records up to their very end. */
bool resync_finds_records(struct bytes bytes, const struct events *events, bool swap);

/* If `bytes` begin with a sample whose stated size takes in records, its true size; else 0. */
size_t resync_true_sample_size(struct bytes bytes, const struct events *events, bool swap);
