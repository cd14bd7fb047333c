/* Debugging information entries (DIEs), reduced to the attributes that locate and name things. */
#pragma once

#include <dwarf.h>

#include "base/cursor.h"
#include "base/vector.h"

/* What a unit's header says about the sizes of its values. */
struct encoding {
	u16 version;
	u8 address_size, offset_size;
};

enum value_kind {
	VALUE_NONE,
	VALUE_NUMBER, /* a constant, or an offset into some section */
	VALUE_ADDRESS,
	VALUE_ADDRESS_INDEX,
	VALUE_LIST_INDEX,
	VALUE_STRING,
	VALUE_STRING_OFFSET,
	VALUE_STRING_INDEX,
	VALUE_LINE_STRING_OFFSET,
	VALUE_SUPPLEMENT_STRING_OFFSET,
	VALUE_UNIT_REFERENCE,
	VALUE_FILE_REFERENCE,
	VALUE_SUPPLEMENT_REFERENCE,
	VALUE_BLOCK,
};

struct value {
	enum value_kind kind;
	u32 block_size;
	union {
		u64 number;
		const char *string;
		const u8 *block;
	};
};

enum field {
	FIELD_NAME,
	FIELD_LINKAGE_NAME,
	FIELD_ORIGIN, /* the abstract instance, the declaration, or a call's callee */
	FIELD_LOW_PC, /* of a call, its return address */
	FIELD_HIGH_PC,
	FIELD_RANGES,
	FIELD_CALL_FILE,
	FIELD_CALL_LINE,
	FIELD_CALL_COLUMN,
	FIELD_DISCRIMINATOR,
	FIELD_DECLARED_FILE,
	FIELD_DECLARED_LINE,
	FIELD_DECLARED_COLUMN,
	FIELD_LOCATION,
	FIELD_LANGUAGE,
	FIELD_LINES,
	FIELD_DIRECTORY,
	FIELD_DWO_NAME,
	FIELD_DWO_ID,
	FIELD_ADDRESSES_BASE,
	FIELD_STRINGS_BASE,
	FIELD_RANGES_BASE,
	FIELD_LOCATIONS_BASE,
	FIELD_SPLIT_RANGES_BASE,
	FIELD_IGNORED,
	FIELD_COUNT,
};

struct entry {
	u16 tag;
	u64 offset; /* in its unit, if a reference led to it */
	struct value fields[FIELD_COUNT];
};

struct attribute {
	u16 name, form;
	u8 field, kind;
	u8 size;      /* SIZE_VARIES unless the form fixes it */
	u32 constant; /* of DW_FORM_implicit_const */
};

#define SIZE_VARIES UINT8_MAX

struct abbreviation {
	u64 code;
	u32 first_attribute;
	u16 tag;
	u8 attribute_count;
	u8 size; /* of all attributes, or SIZE_VARIES */
	bool has_children, has_code;
	bool is_abstract;	/* a declaration, or the model for a function's inlined copies */
	bool ends_with_sibling; /* a DW_AT_sibling of four bytes, as GCC writes it */
};

/* Immutable once parsed. */
struct abbreviations {
	struct encoding encoding;
	VECTOR(struct abbreviation) list; /* by code */
	VECTOR(struct attribute) attributes;
};

/* Keeps what comes before any damage, which fails the cursor. False when memory runs out. */
MUST_CHECK bool abbreviations_parse(struct abbreviations *table, struct encoding encoding,
				    struct cursor *cursor);
void abbreviations_deinit(struct abbreviations *table);

/* The rare cases of entry_begin() and entry_skip(), which run for each of millions of entries. */
const struct abbreviation *abbreviations_search(const struct abbreviations *table, u64 code,
						struct cursor *cursor);
void entry_skip_attributes(const struct abbreviations *table,
			   const struct abbreviation *abbreviation, struct cursor *cursor);

/* Consumes an entry's code. NULL at the end of a list of children; an unknown code fails. */
static inline const struct abbreviation *entry_begin(const struct abbreviations *table,
						     struct cursor *cursor)
{
	u64 code = cursor_uleb128(cursor);

	if (!code)
		return NULL;
	/* Compilers number them from one, without gaps. */
	if (likely(code <= table->list.count && table->list.items[code - 1].code == code))
		return &table->list.items[code - 1];
	return abbreviations_search(table, code, cursor);
}

/* Any one attribute, for what no field holds. The cursor stands after the entry's code. */
struct value entry_attribute(const struct abbreviations *table,
			     const struct abbreviation *abbreviation, struct cursor cursor,
			     u16 name);

/* Each consumes the rest of the entry. */
void entry_read(const struct abbreviations *table, const struct abbreviation *abbreviation,
		struct cursor *cursor, struct entry *entry);

static inline void entry_skip(const struct abbreviations *table,
			      const struct abbreviation *abbreviation, struct cursor *cursor)
{
	if (likely(abbreviation->size != SIZE_VARIES))
		cursor_skip(cursor, abbreviation->size);
	else
		entry_skip_attributes(table, abbreviation, cursor);
}

/* By the number of its form. An unknown form fails the cursor. */
struct value value_read(struct cursor *cursor, u64 number, struct encoding encoding);
