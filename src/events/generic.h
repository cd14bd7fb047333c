/* The events that the kernel defines for every CPU, by the names that perf takes for them. */
#pragma once

#include "base/buffer.h"
#include "formats/perfdata/attr.h"

/* Sets the type and config of a hardware, software or cache event; false if there is none. */
bool generic_event_find(const char *name, struct attr *attr);

/* Walks over all of them from 0; false past the last. Appends "NAME" or "NAME OR ALIAS". */
bool generic_event_at(size_t index, struct attr *attr, struct buffer *names);
