#include "formats/dwarf/nesting.h"

/* An entry whose children are being read. */
struct open_entry {
	u64 offset;
	u64 functions_before; /* how many had been met when its children began */
	bool names_a_scope;
};

static bool names_a_scope(u16 tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type || tag == DW_TAG_subprogram;
}

/* Adds the children of each scope that holds a function, as a range of offsets. */
static bool add_scopes(const struct unit *unit, address_ranges *scopes)
{
	struct cursor cursor = unit_cursor(unit, unit->first_child);
	AUTO_FREE VECTOR(struct open_entry) open = {};
	u64 functions = 0;

	while (cursor_left(&cursor)) {
		u64 offset = cursor.at - unit->bytes.data;
		const struct abbreviation *abbreviation = entry_begin(unit->abbreviations, &cursor);

		if (abbreviation) {
			entry_skip(unit->abbreviations, abbreviation, &cursor);
			functions += abbreviation->tag == DW_TAG_subprogram;

			struct open_entry entry = { offset, functions,
						    names_a_scope(abbreviation->tag) };

			if (abbreviation->has_children && !vector_push(&open, entry))
				return false;
		} else if (open.count) {
			struct open_entry done = open.items[--open.count];
			struct address_range inside = { done.offset + 1, offset, done.offset };

			if (done.names_a_scope && functions > done.functions_before &&
			    !vector_push(scopes, inside))
				return false;
		}
	}
	return true;
}

u64 nesting_parent(const struct unit *unit, u64 entry)
{
	struct unit *shared = (struct unit *)unit;

	if (once_begin(&shared->nesting_once)) {
		bool enough = !unit_file_afford(unit->file, unit->bytes.size / sizeof(u32)) ||
			      add_scopes(unit, &shared->nesting);

		if (!range_map_finish(&shared->nesting) || !enough)
			dwarf_note_out_of_memory(&unit->file->sections);
		once_end(&shared->nesting_once);
	}

	const struct address_range *range = range_map_find(&unit->nesting, entry);

	return range ? range->value : 0;
}
