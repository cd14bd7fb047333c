/*
 * This folder reads DWARF 2 to 5, as far as it locates and names things.
 *
 * Nothing is read before it is needed. sections.h expands and relocates a section. unit_index.h
 * finds the unit that describes an address. This header opens the units, and gives the values in
 * their entries (entry.h) a meaning, following references into dwz files and split units. From a
 * unit, lines.h decodes the line table and scopes.h the tree of functions and inlined calls, each
 * into flat arrays. declarations.h, nesting.h, call_sites.h and locals.h answer single questions
 * from the entries where they lie.
 *
 * Every reader keeps what comes before any damage, and tells the listener of sections.h where that
 * begins. The folder opens no files: the layer above finds them. Any thread may call.
 *
 * libdw is not used: it serves one thread, and before 0.191 reads neither .dwp nor zstd.
 */
#pragma once

#include "base/table.h"
#include "formats/dwarf/entry.h"
#include "formats/dwarf/range_map.h"
#include "formats/dwarf/sections.h"

/* One file, or one unit's share of a package. All zeros but for the first group is ready. */
struct unit_file {
	struct dwarf_sections sections;
	/* Linkers give discarded code addresses near zero. */
	u64 lowest_code_address;
	/* These may be NULL. The first finds the dwz file; split units start at the second. */
	struct unit_file *(*find_supplement)(struct unit_file *file);
	const struct unit *skeleton;

	pthread_mutex_t lock;
	struct table units;	    /* by offset */
	struct table abbreviations; /* by offset and encoding */
	struct once starts_once;
	VECTOR(u64) starts;
	_Atomic u64 items_made;
};

struct unit {
	struct unit_file *file;
	u64 offset;
	struct encoding encoding;
	const struct abbreviations *abbreviations;
	struct bytes bytes; /* from the header on */
	size_t first_child; /* in `bytes` */
	struct entry root;
	u64 dwo_id, base_address;
	u64 addresses_base, strings_base, ranges_base, locations_base;

	struct once nesting_once;
	address_ranges nesting; /* see nesting.h */

	/* What the layer above has decoded. It frees that, too. */
	struct once decoded_once;
	struct decoded_unit *decoded;
};

void unit_file_deinit(struct unit_file *file);

/* Lists where all units start, in file->starts. */
void unit_file_survey(struct unit_file *file);

/*
 * Tables may be shared or overlap, so a small file can describe huge ones. False once `count` more
 * items in memory would be out of proportion to the file; the listener hears of that.
 */
MUST_CHECK bool unit_file_afford(struct unit_file *file, u64 count);

/* The unit whose header is at `offset`. NULL if it is damaged, or describes a type. */
struct unit *unit_at(struct unit_file *file, u64 offset);

/* Over the unit's bytes, from an offset in them. */
static inline struct cursor unit_cursor(const struct unit *unit, u64 offset)
{
	return cursor_from(unit->bytes, offset, unit->file->sections.elf->swap);
}

static inline void unit_note_damage(const struct unit *unit, u64 offset)
{
	dwarf_note_damage(&unit->file->sections, DEBUG_INFO, unit->offset + offset);
}

/* The entry that a reference points at, and its unit; or NULL. */
const struct unit *unit_follow(const struct unit *unit, struct value reference,
			       struct entry *entry);

/* NULL if the value is no string, or an empty one. */
const char *unit_string(const struct unit *unit, struct value value);

/* Where the list with an index starts, in DEBUG_RNGLISTS or DEBUG_LOCLISTS; or UINT64_MAX. */
u64 unit_list_offset(const struct unit *unit, enum dwarf_section section, u64 index);

/* Appends the addresses of an entry's code, each range with `value`. False without memory. */
MUST_CHECK bool unit_add_ranges(const struct unit *unit, const struct entry *entry, u64 value,
				address_ranges *ranges);

/* Zero if the value is no address. */
u64 unit_address(const struct unit *unit, struct value value);
