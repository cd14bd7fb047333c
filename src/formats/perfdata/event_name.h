/* perf's names for the kernel's generic events. */
#pragma once

#include "base/buffer.h"
#include "formats/perfdata/attr.h"

/* Appends the name that perf shows for an attr when the recording has none, with its modifiers. */
void event_name_from_attr(const struct attr *attr, struct buffer *name);
