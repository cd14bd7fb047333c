#include "formats/dwarf/call_sites.h"

static bool is_call_site(const struct abbreviation *abbreviation)
{
	return abbreviation->tag == DW_TAG_call_site || abbreviation->tag == DW_TAG_GNU_call_site;
}

bool call_site_find(const struct unit *unit, u64 function, u64 address, struct declaration *callee)
{
	struct cursor cursor = unit_cursor(unit, function);
	struct entry entry;
	size_t depth = 0;

	do {
		u64 offset = cursor.at - unit->bytes.data;
		const struct abbreviation *abbreviation = entry_begin(unit->abbreviations, &cursor);

		if (!abbreviation) {
			depth--;
			continue;
		}
		depth += abbreviation->has_children;
		if (!is_call_site(abbreviation)) {
			entry_skip(unit->abbreviations, abbreviation, &cursor);
			continue;
		}
		entry_read(unit->abbreviations, abbreviation, &cursor, &entry);
		if (unit_address(unit, entry.fields[FIELD_LOW_PC]) == address) {
			*callee = declaration_read(unit, offset);
			return callee->name || callee->linkage_name;
		}
	} while (depth && cursor_left(&cursor));
	return false;
}
