#include "formats/dwarf/unit_index.h"

static void check_memory(const struct unit_file *file, bool enough)
{
	if (!enough)
		dwarf_note_out_of_memory(&file->sections);
}

/* One unit's part of .debug_aranges. If that is damaged, the unit's own ranges will serve. */
static bool read_address_set(struct unit_index *index, const struct unit_file *file,
			     struct cursor *section)
{
	const u8 *start = section->at;
	u8 offset_size;
	struct cursor set = dwarf_take_contribution(&file->sections, section, &offset_size);

	cursor_u16(&set); /* version */

	u64 unit = cursor_uint(&set, offset_size);
	u8 size = cursor_u8(&set), segment_size = cursor_u8(&set);

	if (set.failed || segment_size || (size != sizeof(u32) && size != sizeof(u64)))
		return true;
	cursor_skip(&set, align_up(set.at - start, 2 * size) - (set.at - start));
	while (cursor_left(&set)) {
		u64 address = cursor_uint(&set, size), end = address + cursor_uint(&set, size);

		if (address < end && address >= file->lowest_code_address &&
		    (!vector_push(&index->listed, (struct address_range){ address, end, unit }) ||
		     !table_insert(&index->is_listed, unit)))
			return false;
	}
	return true;
}

static const address_ranges *listed_units(struct unit_index *index, struct unit_file *file)
{
	if (once_begin(&index->listed_once)) {
		struct cursor section = dwarf_cursor(&file->sections, DEBUG_ARANGES, 0);

		while (cursor_left(&section))
			check_memory(file, read_address_set(index, file, &section));
		check_memory(file, range_map_finish(&index->listed));
		once_end(&index->listed_once);
	}
	return &index->listed;
}

/* Clang writes no .debug_aranges, and a program may mix its units with GCC's. */
static const address_ranges *unlisted_units(struct unit_index *index, struct unit_file *file)
{
	if (once_begin(&index->unlisted_once)) {
		unit_file_survey(file);
		vector_for_each(start, &file->starts) {
			const struct unit *unit = table_find(&index->is_listed, *start) ?
							  NULL :
							  unit_at(file, *start);

			if (!unit)
				continue;
			check_memory(file,
				     unit_add_ranges(unit, &unit->root, *start, &index->unlisted));
			file_image_release(&file->sections.elf->image, unit->bytes);
		}
		check_memory(file, range_map_finish(&index->unlisted));
		once_end(&index->unlisted_once);
	}
	return &index->unlisted;
}

struct unit *unit_index_find(struct unit_index *index, struct unit_file *file, u64 address)
{
	const struct address_range *range = range_map_find(listed_units(index, file), address);

	if (!range)
		range = range_map_find(unlisted_units(index, file), address);
	return range ? unit_at(file, range->value) : NULL;
}

void unit_index_deinit(struct unit_index *index)
{
	vector_deinit(&index->listed);
	vector_deinit(&index->unlisted);
	table_deinit(&index->is_listed);
}
