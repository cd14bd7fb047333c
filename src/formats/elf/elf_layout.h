/*
 * An ELF file's header and its table of segments, from bytes that the caller has read. That is all
 * there is to a file that cannot be opened whole, such as /proc/kcore. Any thread may call.
 */
#pragma once

#include "formats/elf/elf_file.h"

struct elf_layout {
	bool is_64bit, swap;
	u16 type, machine;
	u64 entry;
	/* Where the tables are, as the header has it. */
	u64 segments, sections, section_count;
	u32 segment_count, names_index;
	u16 segment_size, section_size;
};

/* The error does not name the file. */
MUST_CHECK struct error *elf_layout_read(struct bytes header, struct elf_layout *layout);

/* Fails the cursor if the entry is cut. */
struct elf_segment elf_layout_segment(const struct elf_layout *layout, struct cursor *entry);
