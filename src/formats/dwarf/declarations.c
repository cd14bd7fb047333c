#include "formats/dwarf/declarations.h"

/* Two or three in practice: to the abstract instance, and on to the declaration. */
#define MOST_REFERENCES_FOLLOWED 16

/* The nearest entry that has an attribute decides. */
static void fill_gaps(struct declaration *declaration, const struct unit *unit,
		      const struct entry *entry)
{
	const struct value *fields = entry->fields;

	declaration->home = unit;
	declaration->home_entry = entry->offset;
	declaration->tag = entry->tag;
	if (!declaration->name)
		declaration->name = unit_string(unit, fields[FIELD_NAME]);
	if (!declaration->linkage_name)
		declaration->linkage_name = unit_string(unit, fields[FIELD_LINKAGE_NAME]);
	if (!declaration->line && fields[FIELD_DECLARED_LINE].kind == VALUE_NUMBER) {
		declaration->line = fields[FIELD_DECLARED_LINE].number;
		declaration->column = fields[FIELD_DECLARED_COLUMN].number;
	}
	if (!declaration->file_unit && fields[FIELD_DECLARED_FILE].kind == VALUE_NUMBER) {
		declaration->file_unit = unit;
		declaration->file = fields[FIELD_DECLARED_FILE].number;
	}
}

static struct declaration follow(const struct unit *unit, u64 offset, bool only_raw_name)
{
	struct value reference = { .kind = VALUE_UNIT_REFERENCE, .number = offset };
	struct declaration declaration = {};
	struct entry entry;

	for (int i = 0;
	     i < MOST_REFERENCES_FOLLOWED && (unit = unit_follow(unit, reference, &entry)); i++) {
		if (!i && !only_raw_name)
			declaration.address = unit_address(unit, entry.fields[FIELD_LOW_PC]);
		fill_gaps(&declaration, unit, &entry);
		if (only_raw_name && declaration.linkage_name)
			break;
		reference = entry.fields[FIELD_ORIGIN];
	}
	return declaration;
}

struct declaration declaration_read(const struct unit *unit, u64 entry)
{
	return follow(unit, entry, false);
}

struct declaration declaration_read_name(const struct unit *unit, u64 entry)
{
	return follow(unit, entry, true);
}

bool defined_functions_add(struct table *hashes, const struct unit *unit)
{
	struct cursor cursor = unit_cursor(unit, unit->first_child);

	if (!unit_file_afford(unit->file, unit->bytes.size / sizeof(u32)))
		return true;
	while (cursor_left(&cursor)) {
		u64 offset = cursor.at - unit->bytes.data;
		const struct abbreviation *abbreviation = entry_begin(unit->abbreviations, &cursor);

		if (!abbreviation)
			continue;
		entry_skip(unit->abbreviations, abbreviation, &cursor);
		if (abbreviation->tag != DW_TAG_subprogram || abbreviation->is_abstract)
			continue;

		const char *name = declaration_read(unit, offset).name;

		if (name && !table_insert(hashes, hash_bytes(name, strlen(name))))
			return false;
	}
	return true;
}

/* Zero unless the expression is an address and nothing else. */
static u64 fixed_address(const struct unit *unit, struct value location)
{
	if (location.kind != VALUE_BLOCK)
		return 0;

	struct cursor cursor = cursor_over((struct bytes){ location.block, location.block_size },
					   unit->file->sections.elf->swap);
	u8 operation = cursor_u8(&cursor);
	u64 address = 0;

	if (operation == DW_OP_addr)
		address = cursor_uint(&cursor, unit->encoding.address_size);
	else if (operation == DW_OP_addrx || operation == DW_OP_GNU_addr_index)
		address = unit_address(unit, (struct value){ .kind = VALUE_ADDRESS_INDEX,
							     .number = cursor_uleb128(&cursor) });
	return cursor_left(&cursor) ? 0 : address;
}

bool variables_add(variables *list, const struct unit *unit)
{
	struct cursor cursor = unit_cursor(unit, unit->first_child);
	struct entry entry;

	if (!unit_file_afford(unit->file, unit->bytes.size / sizeof(u32)))
		return true;
	while (cursor_left(&cursor)) {
		struct variable variable = { .unit = unit, .entry = cursor.at - unit->bytes.data };
		const struct abbreviation *abbreviation = entry_begin(unit->abbreviations, &cursor);

		if (!abbreviation)
			continue;
		if (abbreviation->tag != DW_TAG_variable) {
			entry_skip(unit->abbreviations, abbreviation, &cursor);
			continue;
		}
		entry_read(unit->abbreviations, abbreviation, &cursor, &entry);
		variable.address = fixed_address(unit, entry.fields[FIELD_LOCATION]);
		if (variable.address && !vector_push(list, variable))
			return false;
	}
	return true;
}
