/* The DWARF sections of one file, each expanded and relocated on first use. Any thread may call. */
#pragma once

#include "formats/elf/elf_file.h"

enum dwarf_section {
	DEBUG_INFO,
	DEBUG_ABBREV,
	DEBUG_STR,
	DEBUG_STR_OFFSETS,
	DEBUG_LINE,
	DEBUG_LINE_STR,
	DEBUG_ADDR,
	DEBUG_RANGES,
	DEBUG_RNGLISTS,
	DEBUG_ARANGES,
	DEBUG_LOC,
	DEBUG_LOCLISTS,
	DEBUG_SECTION_COUNT,
};

/*
 * A look-up cannot fail: it gives what could be read. The listener hears what could not, because it
 * is damaged or does not fit in memory. It owns the error, and may be called from any thread.
 */
struct dwarf_listener {
	void (*note_loss)(struct dwarf_listener *listener, struct error *loss);
};

/* All zeros but for `elf` and `listener` is ready for use. */
struct dwarf_sections {
	struct elf_file *elf;
	struct dwarf_listener *listener;
	bool is_split; /* the names end in ".dwo" */
	/* Of a relocatable file: the address that we give each section, by its index. */
	u64 *addresses;
	struct {
		struct once once;
		struct bytes contents;
		u8 *relocated;
		atomic_bool has_told_of_loss;
	} slots[DEBUG_SECTION_COUNT];
};

/*
 * Empty if the file lacks it. The largest, DEBUG_INFO, DEBUG_LINE and DEBUG_STR, may not have been
 * read yet (file_image.h): use them only through dwarf_take_contribution() and dwarf_string().
 */
struct bytes dwarf_section(struct dwarf_sections *sections, enum dwarf_section section);

static inline struct cursor dwarf_cursor(struct dwarf_sections *sections,
					 enum dwarf_section section, u64 offset)
{
	return cursor_from(dwarf_section(sections, section), offset, sections->elf->swap);
}

static inline void dwarf_note_out_of_memory(const struct dwarf_sections *sections)
{
	sections->listener->note_loss(sections->listener, error_no_memory());
}

/* Tells the listener, unless it has heard of this section already. */
void dwarf_note_damage(struct dwarf_sections *sections, enum dwarf_section section, u64 offset);

/* Reads an entry of a table of numbers. False, after telling the listener, if there is none. */
bool dwarf_read_uint(struct dwarf_sections *sections, enum dwarf_section section, u64 offset,
		     size_t size, u64 *value);

/* Makes `contents` stand for a section, before any other thread can ask for it. */
void dwarf_section_replace(struct dwarf_sections *sections, enum dwarf_section section,
			   struct bytes contents);

/* Gives the sections of a relocatable file distinct addresses. False when memory runs out. */
MUST_CHECK bool dwarf_sections_lay_out(struct dwarf_sections *sections);

void dwarf_sections_deinit(struct dwarf_sections *sections);

/* Consumes a length and what it covers. The length's own form tells the size of offsets. */
struct cursor dwarf_take_contribution(const struct dwarf_sections *sections, struct cursor *cursor,
				      u8 *offset_size);
/* The same, for a caller that only wants to know where it lies. */
struct cursor dwarf_pass_contribution(const struct dwarf_sections *sections, struct cursor *cursor,
				      u8 *offset_size);

/* The string at an offset; "" if there is none. */
const char *dwarf_string(struct dwarf_sections *sections, enum dwarf_section section, u64 offset);
