/* Finds the unit that describes an address. Built on first use; any thread may call. */
#pragma once

#include "formats/dwarf/unit.h"

/* All zeros is ready for use, with one file. */
struct unit_index {
	/* From addresses to the offsets of units: those in .debug_aranges, and the others. */
	struct once listed_once, unlisted_once;
	address_ranges listed, unlisted;
	struct table is_listed;
};

/* NULL if no unit does. */
struct unit *unit_index_find(struct unit_index *index, struct unit_file *file, u64 address);
void unit_index_deinit(struct unit_index *index);
