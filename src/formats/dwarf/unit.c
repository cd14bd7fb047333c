#include "formats/dwarf/unit.h"

#define ITEMS_PER_BYTE 16
#define ITEMS_FOR_FREE MIB
#define SURVEY_STRIDE (2 * MIB)

/* What follows the length in the headers that a split unit's bases would point past. */
#define STRINGS_HEADER_REST 4
#define LISTS_HEADER_REST 8

bool unit_file_afford(struct unit_file *file, u64 count)
{
	u64 allowed = ITEMS_FOR_FREE + (u64)file->sections.elf->image.size * ITEMS_PER_BYTE;
	u64 before = atomic_fetch_add_explicit(&file->items_made, count, memory_order_relaxed);
	struct dwarf_listener *listener = file->sections.listener;

	if (before <= allowed && before + count > allowed)
		listener->note_loss(
			listener, error_create(ERROR_LIMIT,
					       "%s: its DWARF describes far more than it can hold",
					       file->sections.elf->path));
	return before + count <= allowed;
}

static const struct abbreviations *parse_abbreviations(struct unit_file *file, u64 offset,
						       struct encoding encoding)
{
	u64 key = offset << 8 | encoding.address_size << 2 | (encoding.version == 2) << 1 |
		  (encoding.offset_size == sizeof(u64));
	struct abbreviations *table = table_get(&file->abbreviations, key);

	if (table || !unit_file_afford(file, 1))
		return table;

	struct table_slot *slot = table_insert(&file->abbreviations, key);

	table = slot ? slot->pointer = calloc(1, sizeof(*table)) : NULL;

	struct cursor cursor = dwarf_cursor(&file->sections, DEBUG_ABBREV, offset);

	if (!table || !abbreviations_parse(table, encoding, &cursor)) {
		dwarf_note_out_of_memory(&file->sections);
		return NULL;
	}
	if (cursor.failed)
		dwarf_note_damage(&file->sections, DEBUG_ABBREV, offset);
	return unit_file_afford(file, table->list.count + table->attributes.count) ? table : NULL;
}

/* False for the unit of a type, and with a failed cursor for one that is damaged. */
static bool read_header(struct unit *unit, struct cursor *cursor, u64 *abbreviations)
{
	struct encoding *encoding = &unit->encoding;
	u8 type = DW_UT_compile;

	encoding->version = cursor_u16(cursor);
	if (encoding->version >= 5) {
		type = cursor_u8(cursor);
		encoding->address_size = cursor_u8(cursor);
	}
	*abbreviations = cursor_uint(cursor, encoding->offset_size);
	if (encoding->version < 5)
		encoding->address_size = cursor_u8(cursor);
	if (type == DW_UT_skeleton || type == DW_UT_split_compile)
		unit->dwo_id = cursor_u64(cursor);
	if (encoding->version < 2 || encoding->version > 5 || type < DW_UT_compile ||
	    type > DW_UT_split_type ||
	    (encoding->address_size != sizeof(u32) && encoding->address_size != sizeof(u64)))
		cursor_fail(cursor);
	return !cursor->failed && type != DW_UT_type && type != DW_UT_split_type;
}

static bool read_root(struct unit *unit, struct cursor *cursor)
{
	u64 abbreviations;

	if (!read_header(unit, cursor, &abbreviations))
		return false;
	unit->abbreviations = parse_abbreviations(unit->file, abbreviations, unit->encoding);

	const struct abbreviation *root =
		unit->abbreviations ? entry_begin(unit->abbreviations, cursor) : NULL;

	if (root)
		entry_read(unit->abbreviations, root, cursor, &unit->root);
	return root && !cursor->failed;
}

static void set_bases(struct unit *unit)
{
	const struct value *fields = unit->root.fields;
	const struct unit *skeleton = unit->file->skeleton;

	if (fields[FIELD_DWO_ID].kind)
		unit->dwo_id = fields[FIELD_DWO_ID].number;
	if (!skeleton) {
		unit->addresses_base = fields[FIELD_ADDRESSES_BASE].number;
		unit->strings_base = fields[FIELD_STRINGS_BASE].number;
		unit->ranges_base = fields[FIELD_RANGES_BASE].number;
		unit->locations_base = fields[FIELD_LOCATIONS_BASE].number;
		unit->base_address = unit_address(unit, fields[FIELD_LOW_PC]);
		return;
	}
	unit->addresses_base = skeleton->addresses_base;
	unit->base_address = skeleton->base_address;
	if (unit->encoding.version >= 5) {
		size_t length_size = unit->encoding.offset_size == sizeof(u64) ?
					     sizeof(u32) + sizeof(u64) :
					     sizeof(u32);

		unit->strings_base = length_size + STRINGS_HEADER_REST;
		unit->ranges_base = unit->locations_base = length_size + LISTS_HEADER_REST;
	}
}

static struct unit *open_unit(struct unit_file *file, u64 offset)
{
	struct cursor section = dwarf_cursor(&file->sections, DEBUG_INFO, offset);
	struct unit unit = { .file = file, .offset = offset, .bytes.data = section.at };
	struct cursor cursor =
		dwarf_take_contribution(&file->sections, &section, &unit.encoding.offset_size);

	if (!read_root(&unit, &cursor)) {
		if (cursor.failed)
			unit_note_damage(&unit, 0);
		return NULL;
	}
	unit.bytes.size = cursor.end - unit.bytes.data;
	unit.first_child = cursor.at - unit.bytes.data;
	set_bases(&unit);

	struct unit *copy = malloc(sizeof(*copy));

	if (copy)
		*copy = unit;
	else
		dwarf_note_out_of_memory(&file->sections);
	return copy;
}

struct unit *unit_at(struct unit_file *file, u64 offset)
{
	pthread_mutex_lock(&file->lock);

	struct table_slot *slot = table_find(&file->units, offset);

	if (!slot && (slot = table_insert(&file->units, offset)))
		slot->pointer = open_unit(file, offset);

	struct unit *unit = slot ? slot->pointer : NULL;

	pthread_mutex_unlock(&file->lock);
	if (!slot)
		dwarf_note_out_of_memory(&file->sections);
	return unit;
}

void unit_file_survey(struct unit_file *file)
{
	if (!once_begin(&file->starts_once))
		return;

	struct cursor cursor = dwarf_cursor(&file->sections, DEBUG_INFO, 0);
	const u8 *section = cursor.at, *kept = cursor.at;

	while (cursor_left(&cursor)) {
		u64 start = cursor.at - section;
		u8 offset_size;
		struct cursor unit =
			dwarf_pass_contribution(&file->sections, &cursor, &offset_size);

		/* Linkers may pad the section with zeros. */
		if (unit.failed && cursor.end - section - start >= sizeof(u64))
			dwarf_note_damage(&file->sections, DEBUG_INFO, start);
		if (cursor_left(&unit) && !vector_push(&file->starts, start))
			dwarf_note_out_of_memory(&file->sections);
		/* The kernel maps many pages around each header that we touch. */
		if ((size_t)(cursor.at - kept) > SURVEY_STRIDE) {
			file_image_release(&file->sections.elf->image,
					   (struct bytes){ kept, cursor.at - kept });
			kept = cursor.at;
		}
	}
	once_end(&file->starts_once);
}

static const struct unit *unit_around(struct unit_file *file, u64 offset)
{
	if (!file)
		return NULL;
	unit_file_survey(file);

	size_t below = count_at_most(file->starts.items, file->starts.count, sizeof(u64), offset);

	return below ? unit_at(file, file->starts.items[below - 1]) : NULL;
}

static struct unit_file *supplement_of(struct unit_file *file)
{
	return file->find_supplement ? file->find_supplement(file) : NULL;
}

const struct unit *unit_follow(const struct unit *unit, struct value reference, struct entry *entry)
{
	u64 offset = reference.number;

	if (reference.kind == VALUE_UNIT_REFERENCE)
		offset += unit->offset;
	else if (reference.kind == VALUE_FILE_REFERENCE)
		unit = unit_around(unit->file, offset);
	else if (reference.kind == VALUE_SUPPLEMENT_REFERENCE)
		unit = unit_around(supplement_of(unit->file), offset);
	else
		return NULL;
	if (!unit)
		return NULL;

	struct cursor cursor = unit_cursor(unit, offset - unit->offset);
	const struct abbreviation *abbreviation = entry_begin(unit->abbreviations, &cursor);

	if (abbreviation)
		entry_read(unit->abbreviations, abbreviation, &cursor, entry);
	entry->offset = offset - unit->offset;
	if (abbreviation && !cursor.failed)
		return unit;
	unit_note_damage(unit, entry->offset);
	return NULL;
}

static const char *string_in(struct unit_file *file, enum dwarf_section section, u64 offset)
{
	const char *string = file ? dwarf_string(&file->sections, section, offset) : "";

	return *string ? string : NULL;
}

const char *unit_string(const struct unit *unit, struct value value)
{
	struct unit_file *file = unit->file;

	switch (value.kind) {
	case VALUE_STRING:
		return *value.string ? value.string : NULL;
	case VALUE_STRING_OFFSET:
		return string_in(file, DEBUG_STR, value.number);
	case VALUE_LINE_STRING_OFFSET:
		return string_in(file, DEBUG_LINE_STR, value.number);
	case VALUE_SUPPLEMENT_STRING_OFFSET:
		return string_in(supplement_of(file), DEBUG_STR, value.number);
	case VALUE_STRING_INDEX: {
		u8 size = unit->encoding.offset_size;
		u64 offset;

		return dwarf_read_uint(&file->sections, DEBUG_STR_OFFSETS,
				       unit->strings_base + value.number * size, size, &offset) ?
			       string_in(file, DEBUG_STR, offset) :
			       NULL;
	}
	default:
		return NULL;
	}
}

u64 unit_list_offset(const struct unit *unit, enum dwarf_section section, u64 index)
{
	u64 base = section == DEBUG_RNGLISTS ? unit->ranges_base : unit->locations_base, offset;
	u8 size = unit->encoding.offset_size;

	if (!dwarf_read_uint(&unit->file->sections, section, base + index * size, size, &offset))
		return UINT64_MAX;
	return base + offset;
}

void unit_file_deinit(struct unit_file *file)
{
	table_for_each(slot, &file->units) {
		struct unit *unit = slot->pointer;

		if (unit)
			vector_deinit(&unit->nesting);
		free(unit);
	}
	table_for_each(slot, &file->abbreviations) {
		if (slot->pointer)
			abbreviations_deinit(slot->pointer);
		free(slot->pointer);
	}
	table_deinit(&file->units);
	table_deinit(&file->abbreviations);
	vector_deinit(&file->starts);
	dwarf_sections_deinit(&file->sections);
}
