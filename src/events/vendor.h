/*
 * The names that CPU vendors give their events, such as mem_load_retired.l3_miss. The tables are
 * those of libpfm4, which is loaded at the first call, and looks at the CPU that we run on.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"
#include "formats/perfdata/attr.h"

struct vendor_event {
	const char *name; /* in lower case, with a dot before the unit mask */
	const char *description;
	struct attr attr; /* only the type and the config words */
};

typedef VECTOR(struct vendor_event) vendor_events;

/*
 * Appends the event for each PMU that has one of that name, without descriptions. It may also be in
 * libpfm4's form, [TABLE::]EVENT[:MASK]...[:c=1]. Without the library, the result is
 * ERROR_NOT_FOUND.
 */
MUST_CHECK struct error *vendor_events_find(const char *name, struct arena *arena,
					    vendor_events *found);

/* Appends all that this CPU has. */
MUST_CHECK struct error *vendor_events_list(struct arena *arena, vendor_events *events);
