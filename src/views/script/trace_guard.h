/*
 * libtraceevent trusts a format and a payload to be the kernel's: it divides, indexes and copies as
 * they say. These checks stand between it and an untrusted recording.
 */
#pragma once

#include <event-parse.h>

#include "base/common.h"

/* No record is longer, so no offset or length in one can be. */
#define TRACE_PAYLOAD_MAX (64 * KIB)

/* The readable room behind a payload's start: an offset and that many elements of eight bytes. */
#define TRACE_PAYLOAD_ROOM (12 * TRACE_PAYLOAD_MAX)

/* Whether every field lies where a payload could. */
bool trace_fields_are_sound(const struct tep_event *event);

/* Whether the print format stays within that room, and divides by no zero, for `payload`. */
bool trace_print_is_safe(const struct tep_event *event, const u8 *payload);
