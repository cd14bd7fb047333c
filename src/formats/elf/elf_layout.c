#include "formats/elf/elf_layout.h"

static u64 read_word(const struct elf_layout *layout, struct cursor *cursor)
{
	return layout->is_64bit ? cursor_u64(cursor) : cursor_u32(cursor);
}

struct error *elf_layout_read(struct bytes header, struct elf_layout *layout)
{
	const u8 *ident = header.data;

	if (header.size < EI_NIDENT || memcmp(ident, ELFMAG, SELFMAG) != 0)
		return error_create(ERROR_UNSUPPORTED, "not an ELF file");
	if ((ident[EI_CLASS] != ELFCLASS32 && ident[EI_CLASS] != ELFCLASS64) ||
	    (ident[EI_DATA] != ELFDATA2LSB && ident[EI_DATA] != ELFDATA2MSB))
		return error_create(ERROR_CORRUPT, "unknown ELF class or byte order");
	layout->is_64bit = ident[EI_CLASS] == ELFCLASS64;
	layout->swap = (ident[EI_DATA] == ELFDATA2MSB) != HOST_BIG_ENDIAN;

	struct cursor cursor = cursor_from(header, EI_NIDENT, layout->swap);

	layout->type = cursor_u16(&cursor);
	layout->machine = cursor_u16(&cursor);
	cursor_u32(&cursor); /* version */
	layout->entry = read_word(layout, &cursor);
	layout->segments = read_word(layout, &cursor);
	layout->sections = read_word(layout, &cursor);
	cursor_u32(&cursor); /* flags */
	cursor_u16(&cursor); /* size of this header */
	layout->segment_size = cursor_u16(&cursor);
	layout->segment_count = cursor_u16(&cursor);
	layout->section_size = cursor_u16(&cursor);
	layout->section_count = cursor_u16(&cursor);
	layout->names_index = cursor_u16(&cursor);
	return cursor.failed ? error_create(ERROR_CORRUPT, "the ELF header is cut") : NULL;
}

struct elf_segment elf_layout_segment(const struct elf_layout *layout, struct cursor *entry)
{
	struct elf_segment segment = { .type = cursor_u32(entry) };

	if (layout->is_64bit)
		segment.flags = cursor_u32(entry);
	segment.offset = read_word(layout, entry);
	segment.address = read_word(layout, entry);
	segment.physical_address = read_word(layout, entry);
	segment.file_size = read_word(layout, entry);
	segment.memory_size = read_word(layout, entry);
	if (!layout->is_64bit)
		segment.flags = cursor_u32(entry);
	segment.alignment = read_word(layout, entry);
	return segment;
}
