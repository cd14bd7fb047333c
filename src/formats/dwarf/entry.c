#include "formats/dwarf/entry.h"

#include "base/sort.h"

/* elfutils 0.188 lacks it. */
#define ATTRIBUTE_GNU_DISCRIMINATOR 0x2136

/* How a form is stored, where that is not a fixed number of bytes. */
enum storage {
	AS_ADDRESS = 32,
	AS_OFFSET,
	AS_ULEB,
	AS_SLEB,
	AS_STRING,
	AS_BLOCK, /* its length is a ULEB128; the next three have 1, 2 and 4 bytes for it */
	AS_BLOCK1,
	AS_BLOCK2,
	AS_BLOCK4,
	AS_UNKNOWN,
};

struct form {
	u8 storage, kind;
};

static const struct form forms[] = {
	[0] = { AS_UNKNOWN, VALUE_NONE },
	[DW_FORM_addr] = { AS_ADDRESS, VALUE_ADDRESS },
	[DW_FORM_addr + 1] = { AS_UNKNOWN, VALUE_NONE },
	[DW_FORM_block2] = { AS_BLOCK2, VALUE_BLOCK },
	[DW_FORM_block4] = { AS_BLOCK4, VALUE_BLOCK },
	[DW_FORM_data2] = { 2, VALUE_NUMBER },
	[DW_FORM_data4] = { 4, VALUE_NUMBER },
	[DW_FORM_data8] = { 8, VALUE_NUMBER },
	[DW_FORM_string] = { AS_STRING, VALUE_STRING },
	[DW_FORM_block] = { AS_BLOCK, VALUE_BLOCK },
	[DW_FORM_block1] = { AS_BLOCK1, VALUE_BLOCK },
	[DW_FORM_data1] = { 1, VALUE_NUMBER },
	[DW_FORM_flag] = { 1, VALUE_NONE },
	[DW_FORM_sdata] = { AS_SLEB, VALUE_NUMBER },
	[DW_FORM_strp] = { AS_OFFSET, VALUE_STRING_OFFSET },
	[DW_FORM_udata] = { AS_ULEB, VALUE_NUMBER },
	[DW_FORM_ref_addr] = { AS_OFFSET, VALUE_FILE_REFERENCE },
	[DW_FORM_ref1] = { 1, VALUE_UNIT_REFERENCE },
	[DW_FORM_ref2] = { 2, VALUE_UNIT_REFERENCE },
	[DW_FORM_ref4] = { 4, VALUE_UNIT_REFERENCE },
	[DW_FORM_ref8] = { 8, VALUE_UNIT_REFERENCE },
	[DW_FORM_ref_udata] = { AS_ULEB, VALUE_UNIT_REFERENCE },
	[DW_FORM_indirect] = { AS_UNKNOWN, VALUE_NONE },
	[DW_FORM_sec_offset] = { AS_OFFSET, VALUE_NUMBER },
	[DW_FORM_exprloc] = { AS_BLOCK, VALUE_BLOCK },
	[DW_FORM_flag_present] = { 0, VALUE_NONE },
	[DW_FORM_strx] = { AS_ULEB, VALUE_STRING_INDEX },
	[DW_FORM_addrx] = { AS_ULEB, VALUE_ADDRESS_INDEX },
	[DW_FORM_ref_sup4] = { 4, VALUE_SUPPLEMENT_REFERENCE },
	[DW_FORM_strp_sup] = { AS_OFFSET, VALUE_SUPPLEMENT_STRING_OFFSET },
	[DW_FORM_data16] = { 16, VALUE_BLOCK },
	[DW_FORM_line_strp] = { AS_OFFSET, VALUE_LINE_STRING_OFFSET },
	[DW_FORM_ref_sig8] = { 8, VALUE_NONE },
	[DW_FORM_implicit_const] = { 0, VALUE_NONE },
	[DW_FORM_loclistx] = { AS_ULEB, VALUE_LIST_INDEX },
	[DW_FORM_rnglistx] = { AS_ULEB, VALUE_LIST_INDEX },
	[DW_FORM_ref_sup8] = { 8, VALUE_SUPPLEMENT_REFERENCE },
	[DW_FORM_strx1] = { 1, VALUE_STRING_INDEX },
	[DW_FORM_strx2] = { 2, VALUE_STRING_INDEX },
	[DW_FORM_strx3] = { 3, VALUE_STRING_INDEX },
	[DW_FORM_strx4] = { 4, VALUE_STRING_INDEX },
	[DW_FORM_addrx1] = { 1, VALUE_ADDRESS_INDEX },
	[DW_FORM_addrx2] = { 2, VALUE_ADDRESS_INDEX },
	[DW_FORM_addrx3] = { 3, VALUE_ADDRESS_INDEX },
	[DW_FORM_addrx4] = { 4, VALUE_ADDRESS_INDEX },
};

static struct form describe_extension(u64 form)
{
	switch (form) {
	case DW_FORM_GNU_addr_index:
		return forms[DW_FORM_addrx];
	case DW_FORM_GNU_str_index:
		return forms[DW_FORM_strx];
	case DW_FORM_GNU_strp_alt:
		return forms[DW_FORM_strp_sup];
	case DW_FORM_GNU_ref_alt:
		return (struct form){ AS_OFFSET, VALUE_SUPPLEMENT_REFERENCE };
	default:
		return forms[0];
	}
}

static struct form describe(u64 number, struct encoding encoding)
{
	struct form form = number < ARRAY_SIZE(forms) ? forms[number] : describe_extension(number);

	if (form.storage == AS_ADDRESS || (number == DW_FORM_ref_addr && encoding.version == 2))
		form.storage = encoding.address_size;
	else if (form.storage == AS_OFFSET)
		form.storage = encoding.offset_size;
	return form;
}

static struct value read_block(struct cursor *cursor, u64 size)
{
	struct bytes block = cursor_bytes(cursor, size);

	return (struct value){ .kind = VALUE_BLOCK, .block_size = block.size, .block = block.data };
}

struct value value_read(struct cursor *cursor, u64 number, struct encoding encoding)
{
	struct form form =
		describe(number == DW_FORM_indirect ? cursor_uleb128(cursor) : number, encoding);
	struct value value = { .kind = form.kind };

	switch (form.storage) {
	case AS_ULEB:
		value.number = cursor_uleb128(cursor);
		break;
	case AS_SLEB:
		value.number = cursor_sleb128(cursor);
		break;
	case AS_STRING:
		value.string = cursor_string(cursor);
		break;
	case AS_BLOCK:
		return read_block(cursor, cursor_uleb128(cursor));
	case AS_BLOCK1:
	case AS_BLOCK2:
	case AS_BLOCK4:
		return read_block(cursor, cursor_uint(cursor, 1u << (form.storage - AS_BLOCK1)));
	case AS_UNKNOWN:
		cursor_fail(cursor);
		break;
	default:
		if (form.kind == VALUE_BLOCK)
			return read_block(cursor, form.storage);
		if (form.kind == VALUE_NONE)
			cursor_skip(cursor, form.storage);
		else
			value.number = cursor_uint(cursor, form.storage);
	}
	return value;
}

static enum field field_of(u64 name)
{
	switch (name) {
	case DW_AT_name:
		return FIELD_NAME;
	case DW_AT_linkage_name:
	case DW_AT_MIPS_linkage_name:
		return FIELD_LINKAGE_NAME;
	case DW_AT_abstract_origin:
	case DW_AT_specification:
	case DW_AT_call_origin:
		return FIELD_ORIGIN;
	case DW_AT_low_pc:
	case DW_AT_call_return_pc:
		return FIELD_LOW_PC;
	case DW_AT_high_pc:
		return FIELD_HIGH_PC;
	case DW_AT_ranges:
		return FIELD_RANGES;
	case DW_AT_call_file:
		return FIELD_CALL_FILE;
	case DW_AT_call_line:
		return FIELD_CALL_LINE;
	case DW_AT_call_column:
		return FIELD_CALL_COLUMN;
	case ATTRIBUTE_GNU_DISCRIMINATOR:
		return FIELD_DISCRIMINATOR;
	case DW_AT_decl_file:
		return FIELD_DECLARED_FILE;
	case DW_AT_decl_line:
		return FIELD_DECLARED_LINE;
	case DW_AT_decl_column:
		return FIELD_DECLARED_COLUMN;
	case DW_AT_language:
		return FIELD_LANGUAGE;
	case DW_AT_location:
		return FIELD_LOCATION;
	case DW_AT_stmt_list:
		return FIELD_LINES;
	case DW_AT_comp_dir:
		return FIELD_DIRECTORY;
	case DW_AT_dwo_name:
	case DW_AT_GNU_dwo_name:
		return FIELD_DWO_NAME;
	case DW_AT_GNU_dwo_id:
		return FIELD_DWO_ID;
	case DW_AT_addr_base:
	case DW_AT_GNU_addr_base:
		return FIELD_ADDRESSES_BASE;
	case DW_AT_str_offsets_base:
		return FIELD_STRINGS_BASE;
	case DW_AT_rnglists_base:
		return FIELD_RANGES_BASE;
	case DW_AT_loclists_base:
		return FIELD_LOCATIONS_BASE;
	case DW_AT_GNU_ranges_base:
		return FIELD_SPLIT_RANGES_BASE;
	default:
		return FIELD_IGNORED;
	}
}

static bool parse_attributes(struct abbreviations *table, struct cursor *cursor,
			     struct abbreviation *abbreviation)
{
	for (;;) {
		u64 name = cursor_uleb128(cursor), form = cursor_uleb128(cursor);
		struct form known = describe(form, table->encoding);
		struct attribute attribute = {
			.name = MIN(name, UINT16_MAX),
			.form = MIN(form, UINT16_MAX),
			.field = field_of(name),
			.kind = known.kind,
			.size = known.storage < AS_ADDRESS ? known.storage : SIZE_VARIES,
		};

		if (!name && !form)
			return true;
		if (form == DW_FORM_implicit_const)
			attribute.constant = cursor_sleb128(cursor);
		if (++abbreviation->attribute_count == UINT8_MAX)
			cursor_fail(cursor);
		abbreviation->size = MIN(abbreviation->size + attribute.size, SIZE_VARIES);
		abbreviation->has_code |= name == DW_AT_low_pc || name == DW_AT_ranges;
		abbreviation->is_abstract |= name == DW_AT_declaration || name == DW_AT_inline;
		abbreviation->ends_with_sibling = name == DW_AT_sibling && form == DW_FORM_ref4;
		if (!vector_push(&table->attributes, attribute))
			return false;
	}
}

bool abbreviations_parse(struct abbreviations *table, struct encoding encoding,
			 struct cursor *cursor)
{
	table->encoding = encoding;
	for (u64 code; (code = cursor_uleb128(cursor));) {
		struct abbreviation abbreviation = { .code = code,
						     .first_attribute = table->attributes.count };

		abbreviation.tag = cursor_uleb128(cursor);
		abbreviation.has_children = cursor_u8(cursor);
		if (!parse_attributes(table, cursor, &abbreviation) ||
		    (!cursor->failed && !vector_push(&table->list, abbreviation)))
			return false;
	}
	return vector_sort_by_key(&table->list);
}

void abbreviations_deinit(struct abbreviations *table)
{
	vector_deinit(&table->list);
	vector_deinit(&table->attributes);
}

const struct abbreviation *abbreviations_search(const struct abbreviations *table, u64 code,
						struct cursor *cursor)
{
	const struct abbreviation *abbreviation = vector_floor(&table->list, code, code);

	if (abbreviation && abbreviation->code == code)
		return abbreviation;
	cursor_fail(cursor);
	return NULL;
}

static void skip_attribute(const struct abbreviations *table, const struct attribute *attribute,
			   struct cursor *cursor)
{
	if (attribute->size != SIZE_VARIES)
		cursor_skip(cursor, attribute->size);
	else if (attribute->form == DW_FORM_exprloc)
		cursor_skip(cursor, cursor_uleb128(cursor));
	else
		value_read(cursor, attribute->form, table->encoding);
}

/* Most values have a fixed size, which parsing the abbreviation has worked out. */
static inline struct value read_attribute(const struct abbreviations *table,
					  const struct attribute *attribute, struct cursor *cursor)
{
	struct value value = { .kind = attribute->kind };

	if (attribute->form == DW_FORM_implicit_const)
		return (struct value){ .kind = VALUE_NUMBER, .number = attribute->constant };
	if (attribute->size == sizeof(u8))
		value.number = cursor_u8(cursor);
	else if (attribute->size == sizeof(u16))
		value.number = cursor_u16(cursor);
	else if (attribute->size == sizeof(u32))
		value.number = cursor_u32(cursor);
	else if (attribute->size == sizeof(u64))
		value.number = cursor_u64(cursor);
	else
		return value_read(cursor, attribute->form, table->encoding);
	return value;
}

void entry_read(const struct abbreviations *table, const struct abbreviation *abbreviation,
		struct cursor *cursor, struct entry *entry)
{
	*entry = (struct entry){ .tag = abbreviation->tag };
	for (size_t i = 0; i < abbreviation->attribute_count; i++) {
		const struct attribute *attribute =
			&table->attributes.items[abbreviation->first_attribute + i];

		if (attribute->field == FIELD_IGNORED)
			skip_attribute(table, attribute, cursor);
		else
			entry->fields[attribute->field] = read_attribute(table, attribute, cursor);
	}
}

struct value entry_attribute(const struct abbreviations *table,
			     const struct abbreviation *abbreviation, struct cursor cursor,
			     u16 name)
{
	for (size_t i = 0; i < abbreviation->attribute_count; i++) {
		const struct attribute *attribute =
			&table->attributes.items[abbreviation->first_attribute + i];

		if (attribute->name == name)
			return read_attribute(table, attribute, &cursor);
		skip_attribute(table, attribute, &cursor);
	}
	return (struct value){};
}

void entry_skip_attributes(const struct abbreviations *table,
			   const struct abbreviation *abbreviation, struct cursor *cursor)
{
	for (size_t i = 0; i < abbreviation->attribute_count; i++)
		skip_attribute(table, &table->attributes.items[abbreviation->first_attribute + i],
			       cursor);
}
