/* The addresses of an entry's code: one range, or a list in the format of DWARF 4 or 5. */
#include "formats/dwarf/unit.h"

/* Most lists are shorter, and so never touch the counter that all threads share. */
#define ITEMS_PER_CHARGE 8

struct range_reader {
	const struct unit *unit;
	address_ranges *ranges;
	u64 value, base;
	size_t items_read;
	bool out_of_memory;
};

/* A split unit's addresses stay in the linked file. */
static struct unit_file *linked_file(const struct unit *unit)
{
	return unit->file->skeleton ? unit->file->skeleton->file : unit->file;
}

static u64 indexed_address(const struct unit *unit, u64 index)
{
	u8 size = unit->encoding.address_size;
	u64 address;

	dwarf_read_uint(&linked_file(unit)->sections, DEBUG_ADDR,
			unit->addresses_base + index * size, size, &address);
	return address;
}

u64 unit_address(const struct unit *unit, struct value value)
{
	if (value.kind == VALUE_ADDRESS_INDEX)
		return indexed_address(unit, value.number);
	return value.kind == VALUE_ADDRESS ? value.number : 0;
}

static void add(struct range_reader *reader, u64 start, u64 end)
{
	if (start < end && start >= linked_file(reader->unit)->lowest_code_address &&
	    !vector_push(reader->ranges, (struct address_range){ start, end, reader->value }))
		reader->out_of_memory = true;
}

static bool may_read_on(struct range_reader *reader)
{
	return ++reader->items_read % ITEMS_PER_CHARGE ||
	       unit_file_afford(linked_file(reader->unit), ITEMS_PER_CHARGE);
}

static void read_pairs(struct range_reader *reader, u64 offset)
{
	const struct unit *unit = reader->unit, *skeleton = unit->file->skeleton;
	u8 size = unit->encoding.address_size;
	u64 sets_base = size == sizeof(u64) ? UINT64_MAX : UINT32_MAX;

	if (skeleton)
		offset += skeleton->root.fields[FIELD_SPLIT_RANGES_BASE].number;

	struct cursor cursor = dwarf_cursor(&linked_file(unit)->sections, DEBUG_RANGES, offset);

	while (may_read_on(reader)) {
		u64 start = cursor_uint(&cursor, size), end = cursor_uint(&cursor, size);

		if (cursor.failed)
			dwarf_note_damage(&linked_file(unit)->sections, DEBUG_RANGES, offset);
		if (cursor.failed || (!start && !end))
			return;
		if (start == sets_base)
			reader->base = end;
		else
			add(reader, reader->base + start, reader->base + end);
	}
}

static u64 read_address(const struct unit *unit, struct cursor *cursor, bool by_index)
{
	return by_index ? indexed_address(unit, cursor_uleb128(cursor)) :
			  cursor_uint(cursor, unit->encoding.address_size);
}

static void read_list(struct range_reader *reader, u64 offset)
{
	const struct unit *unit = reader->unit;
	struct cursor cursor = dwarf_cursor(&unit->file->sections, DEBUG_RNGLISTS, offset);

	while (may_read_on(reader)) {
		u8 kind = cursor_u8(&cursor);
		u64 start = 0, end = 0;

		switch (kind) {
		case DW_RLE_base_addressx:
		case DW_RLE_base_address:
			reader->base = read_address(unit, &cursor, kind == DW_RLE_base_addressx);
			break;
		case DW_RLE_startx_endx:
		case DW_RLE_start_end:
			start = read_address(unit, &cursor, kind == DW_RLE_startx_endx);
			end = read_address(unit, &cursor, kind == DW_RLE_startx_endx);
			break;
		case DW_RLE_startx_length:
		case DW_RLE_start_length:
			start = read_address(unit, &cursor, kind == DW_RLE_startx_length);
			end = start + cursor_uleb128(&cursor);
			break;
		case DW_RLE_offset_pair:
			start = reader->base + cursor_uleb128(&cursor);
			end = reader->base + cursor_uleb128(&cursor);
			break;
		default:
			if (kind != DW_RLE_end_of_list || cursor.failed)
				dwarf_note_damage(&unit->file->sections, DEBUG_RNGLISTS, offset);
			return;
		}
		if (!cursor.failed)
			add(reader, start, end);
	}
}

bool unit_add_ranges(const struct unit *unit, const struct entry *entry, u64 value,
		     address_ranges *ranges)
{
	struct range_reader reader = {
		.unit = unit, .ranges = ranges, .value = value, .base = unit->base_address
	};
	struct value list = entry->fields[FIELD_RANGES], high = entry->fields[FIELD_HIGH_PC];

	if (list.kind == VALUE_LIST_INDEX) {
		read_list(&reader, unit_list_offset(unit, DEBUG_RNGLISTS, list.number));
	} else if (list.kind == VALUE_NUMBER && unit->encoding.version >= 5) {
		read_list(&reader, list.number);
	} else if (list.kind == VALUE_NUMBER) {
		read_pairs(&reader, list.number);
	} else {
		u64 low = unit_address(unit, entry->fields[FIELD_LOW_PC]);

		add(&reader, low,
		    high.kind == VALUE_NUMBER ? low + high.number : unit_address(unit, high));
	}
	return !reader.out_of_memory;
}
