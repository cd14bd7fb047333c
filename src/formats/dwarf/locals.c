#include "formats/dwarf/locals.h"

#define ATTRIBUTE_LLVM_TAG_OFFSET 0x3e03
#define NO_REGISTER UINT64_MAX
/* Entries and lists can be shared or circular, so each walk has a bound. */
#define MOST_TYPES_FOLLOWED 32
#define MOST_DIMENSIONS 32
#define MOST_LOCATIONS 1024

/* An entry whose attributes are read one at a time, since struct entry has few of those needed. */
struct raw_entry {
	const struct unit *unit;
	const struct abbreviation *abbreviation; /* NULL if there is no entry */
	struct cursor attributes;
};

static struct raw_entry take_entry(const struct unit *unit, struct cursor *cursor)
{
	struct raw_entry raw = { unit, entry_begin(unit->abbreviations, cursor) };

	raw.attributes = *cursor;
	if (raw.abbreviation)
		entry_skip(unit->abbreviations, raw.abbreviation, cursor);
	return raw;
}

static struct raw_entry entry_at(const struct unit *unit, u64 offset)
{
	struct cursor cursor = unit_cursor(unit, offset);

	return take_entry(unit, &cursor);
}

static u16 tag_of(struct raw_entry raw)
{
	return raw.abbreviation ? raw.abbreviation->tag : 0;
}

static struct value attribute_of(struct raw_entry raw, u16 name)
{
	if (!raw.abbreviation)
		return (struct value){};
	return entry_attribute(raw.unit->abbreviations, raw.abbreviation, raw.attributes, name);
}

static bool number_of(struct raw_entry raw, u16 name, u64 *number)
{
	struct value value = attribute_of(raw, name);

	if (value.kind == VALUE_NUMBER)
		*number = value.number;
	return value.kind == VALUE_NUMBER;
}

static struct raw_entry follow(struct raw_entry raw, u16 name)
{
	struct entry entry;
	const struct unit *unit = unit_follow(raw.unit, attribute_of(raw, name), &entry);

	return unit ? entry_at(unit, entry.offset) : (struct raw_entry){};
}

/* False unless all of the array's bounds are constants. */
static bool multiply_by_length(struct raw_entry array, u64 *size)
{
	struct cursor cursor = array.attributes;

	entry_skip(array.unit->abbreviations, array.abbreviation, &cursor);
	for (int i = 0; array.abbreviation->has_children && i < MOST_DIMENSIONS; i++) {
		struct raw_entry range = take_entry(array.unit, &cursor);
		u64 count, lower = 0, upper;

		if (!range.abbreviation)
			return i;
		number_of(range, DW_AT_lower_bound, &lower);
		if (number_of(range, DW_AT_count, &count))
			*size *= count;
		else if (number_of(range, DW_AT_upper_bound, &upper))
			*size *= upper - lower + 1;
		else
			return false;
	}
	return false;
}

/* Zero if it is no kind of pointer. One to a method also holds an adjustment of `this`. */
static u64 pointer_size(struct raw_entry type)
{
	u16 tag = tag_of(type);
	u64 word = type.unit->encoding.address_size;

	if (tag == DW_TAG_ptr_to_member_type)
		return tag_of(follow(type, DW_AT_type)) == DW_TAG_subroutine_type ? 2 * word : word;
	if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
	    tag == DW_TAG_rvalue_reference_type)
		return word;
	return 0;
}

/* Qualifiers and typedefs only lead on to another type. */
static bool find_size(struct raw_entry type, u64 *size)
{
	*size = 1;
	for (int i = 0; type.abbreviation && i < MOST_TYPES_FOLLOWED; i++) {
		u64 own = pointer_size(type);

		if (number_of(type, DW_AT_byte_size, &own) || own) {
			*size *= own;
			return true;
		}
		if (tag_of(type) == DW_TAG_array_type && !multiply_by_length(type, size))
			return false;
		type = follow(type, DW_AT_type);
	}
	return false;
}

struct locals_reader {
	const struct unit *unit;
	u64 base_register; /* if the frame's base is just that */
};

static u64 base_register_of(struct raw_entry function)
{
	struct value base = attribute_of(function, DW_AT_frame_base);

	if (base.kind != VALUE_BLOCK || base.block_size != 1 || *base.block < DW_OP_reg0 ||
	    *base.block > DW_OP_reg31)
		return NO_REGISTER;
	return *base.block - DW_OP_reg0;
}

/* True if the expression is the frame's base and a constant, and at most a load from there. */
static bool read_offset(const struct locals_reader *reader, struct bytes expression, s64 *offset)
{
	struct cursor cursor = cursor_over(expression, false);
	u8 operation = cursor_u8(&cursor);
	bool is_from_base = operation == DW_OP_fbreg ||
			    (operation >= DW_OP_breg0 &&
			     (u64)(operation - DW_OP_breg0) == reader->base_register);

	*offset = cursor_sleb128(&cursor);
	if (cursor_left(&cursor) == 1 && *cursor.at == DW_OP_deref)
		cursor_skip(&cursor, 1);
	return is_from_base && !cursor.failed && !cursor_left(&cursor);
}

/* Consumes the addresses of an item of a list, before DWARF 5. True if an expression follows. */
static bool skip_pair(const struct unit *unit, struct cursor *cursor)
{
	u8 size = unit->encoding.address_size;
	u64 start = cursor_uint(cursor, size), end = cursor_uint(cursor, size);

	if (!start && !end)
		cursor_fail(cursor);
	return start != (size == sizeof(u64) ? UINT64_MAX : UINT32_MAX);
}

/* The same for DWARF 5, and for split units before it, whose lengths have four bytes. */
static bool skip_bounds(const struct unit *unit, struct cursor *cursor)
{
	u8 kind = cursor_u8(cursor);

	if (kind == DW_LLE_end_of_list || kind > DW_LLE_start_length)
		cursor_fail(cursor);
	else if (kind >= DW_LLE_base_address)
		cursor_skip(cursor, unit->encoding.address_size);
	else if (kind != DW_LLE_default_location)
		cursor_uleb128(cursor);
	if (kind == DW_LLE_base_addressx || kind == DW_LLE_base_address)
		return false;
	if (kind == DW_LLE_start_end)
		cursor_skip(cursor, unit->encoding.address_size);
	else if (kind == DW_LLE_startx_length && unit->encoding.version < 5)
		cursor_u32(cursor);
	else if (kind != DW_LLE_default_location)
		cursor_uleb128(cursor);
	return true;
}

static struct cursor open_list(const struct unit *unit, struct value list)
{
	struct dwarf_sections *sections = &unit->file->sections;
	enum dwarf_section section = unit->encoding.version >= 5 ? DEBUG_LOCLISTS : DEBUG_LOC;

	if (list.kind == VALUE_LIST_INDEX)
		list.number = unit_list_offset(unit, section, list.number);
	return dwarf_cursor(sections, section, list.number);
}

/* The first place in the frame counts, at whichever addresses it holds. */
static bool find_offset(const struct locals_reader *reader, struct value location, s64 *offset)
{
	const struct unit *unit = reader->unit;
	bool is_new = unit->encoding.version >= 5, has_kinds = is_new || unit->file->skeleton;

	if (location.kind == VALUE_BLOCK)
		return read_offset(reader, (struct bytes){ location.block, location.block_size },
				   offset);
	if (location.kind != VALUE_NUMBER && location.kind != VALUE_LIST_INDEX)
		return false;

	struct cursor list = open_list(unit, location);

	for (int i = 0; !list.failed && i < MOST_LOCATIONS; i++) {
		if (!(has_kinds ? skip_bounds(unit, &list) : skip_pair(unit, &list)))
			continue;

		u64 size = is_new ? cursor_uleb128(&list) : cursor_u16(&list);

		if (read_offset(reader, cursor_bytes(&list, size), offset))
			return true;
	}
	return false;
}

static struct frame_slot slot_of(const struct locals_reader *reader, struct raw_entry variable)
{
	struct raw_entry origin = follow(variable, DW_AT_abstract_origin);
	struct frame_slot slot = {};

	slot.has_offset = find_offset(reader, attribute_of(variable, DW_AT_location), &slot.offset);
	slot.has_size =
		find_size(follow(origin.abbreviation ? origin : variable, DW_AT_type), &slot.size);
	slot.has_tag_offset = number_of(variable, ATTRIBUTE_LLVM_TAG_OFFSET, &slot.tag_offset);
	return slot;
}

bool locals_add(locals *list, const struct unit *unit, u64 function, u64 scope)
{
	struct locals_reader reader = { unit, base_register_of(entry_at(unit, function)) };
	struct cursor cursor = unit_cursor(unit, scope);
	AUTO_FREE VECTOR(u64) owners = {}; /* for each entry whose children are being read */

	do {
		u64 offset = cursor.at - unit->bytes.data;
		struct raw_entry raw = take_entry(unit, &cursor);
		u16 tag = tag_of(raw);
		bool is_owner = !owners.count || tag == DW_TAG_inlined_subroutine;
		u64 owner = is_owner ? offset : *vector_last(&owners);

		if (!raw.abbreviation && owners.count)
			owners.count--;
		if ((tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) &&
		    !vector_push(list, (struct local){ offset, owner, slot_of(&reader, raw) }))
			return false;
		if (raw.abbreviation && raw.abbreviation->has_children &&
		    !vector_push(&owners, owner))
			return false;
	} while (owners.count && cursor_left(&cursor));
	return true;
}
