#include "formats/elf/elf_writer.h"

static size_t segment_size(const struct elf_writer *writer)
{
	return writer->is_64bit ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
}

size_t elf_writer_headers_size(const struct elf_writer *writer, size_t segment_count)
{
	return (writer->is_64bit ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr)) +
	       segment_count * segment_size(writer);
}

static bool is_big_endian(const struct elf_writer *writer)
{
	return writer->swap != HOST_BIG_ENDIAN;
}

static void put_uint(struct elf_writer *writer, u64 value, size_t size)
{
	u8 bytes[sizeof(value)];

	store_uint(bytes, value, size, writer->swap);
	buffer_append(&writer->out, bytes, size);
}

void elf_put_u16(struct elf_writer *writer, u16 value)
{
	put_uint(writer, value, sizeof(value));
}

void elf_put_u32(struct elf_writer *writer, u32 value)
{
	put_uint(writer, value, sizeof(value));
}

void elf_put_word(struct elf_writer *writer, u64 value)
{
	put_uint(writer, value, elf_writer_word_size(writer));
}

void elf_put_string(struct elf_writer *writer, const char *text)
{
	buffer_append(&writer->out, text, strlen(text) + 1);
}

void elf_pad_to(struct elf_writer *writer, size_t offset)
{
	buffer_repeat(&writer->out, 0, offset - writer->out.size);
}

void elf_put_header(struct elf_writer *writer, const struct elf_header *header)
{
	size_t size = elf_writer_headers_size(writer, 0);
	size_t section_size = writer->is_64bit ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
	u8 identification[EI_NIDENT] = ELFMAG;

	identification[EI_CLASS] = writer->is_64bit ? ELFCLASS64 : ELFCLASS32;
	identification[EI_DATA] = is_big_endian(writer) ? ELFDATA2MSB : ELFDATA2LSB;
	identification[EI_VERSION] = EV_CURRENT;
	buffer_append(&writer->out, identification, sizeof(identification));
	elf_put_u16(writer, header->type);
	elf_put_u16(writer, header->machine);
	elf_put_u32(writer, EV_CURRENT);
	elf_put_word(writer, 0); /* no entry point */
	elf_put_word(writer, size);
	elf_put_word(writer, header->sections_offset);
	elf_put_u32(writer, 0); /* no flags */
	elf_put_u16(writer, size);
	elf_put_u16(writer, segment_size(writer));
	elf_put_u16(writer, header->segment_count);
	elf_put_u16(writer, header->section_count ? section_size : 0);
	elf_put_u16(writer, header->section_count);
	elf_put_u16(writer, header->names_section);
}

void elf_put_segment(struct elf_writer *writer, const struct elf_segment *segment)
{
	elf_put_u32(writer, segment->type);
	if (writer->is_64bit)
		elf_put_u32(writer, segment->flags);
	elf_put_word(writer, segment->offset);
	elf_put_word(writer, segment->address);
	elf_put_word(writer, segment->physical_address);
	elf_put_word(writer, segment->file_size);
	elf_put_word(writer, segment->memory_size);
	if (!writer->is_64bit)
		elf_put_u32(writer, segment->flags);
	elf_put_word(writer, segment->alignment);
}

void elf_put_section(struct elf_writer *writer, u32 name, const struct elf_section *section)
{
	elf_put_u32(writer, name);
	elf_put_u32(writer, section->type);
	elf_put_word(writer, section->flags);
	elf_put_word(writer, section->address);
	elf_put_word(writer, section->offset);
	elf_put_word(writer, section->size);
	elf_put_u32(writer, section->link);
	elf_put_u32(writer, section->info);
	elf_put_word(writer, section->alignment);
	elf_put_word(writer, section->entry_size);
}

static void put_symbol_range(struct elf_writer *writer, const struct elf_symbol *symbol)
{
	elf_put_word(writer, symbol->value);
	elf_put_word(writer, symbol->size);
}

void elf_put_symbol(struct elf_writer *writer, u32 name, const struct elf_symbol *symbol)
{
	elf_put_u32(writer, name);
	if (!writer->is_64bit)
		put_symbol_range(writer, symbol);
	put_uint(writer, ELF64_ST_INFO(symbol->binding, symbol->type), sizeof(u8));
	put_uint(writer, symbol->visibility, sizeof(u8));
	elf_put_u16(writer, symbol->section);
	if (writer->is_64bit)
		put_symbol_range(writer, symbol);
}

void elf_put_build_id_note(struct elf_writer *writer, const struct build_id *id)
{
	elf_put_u32(writer, sizeof(ELF_NOTE_GNU));
	elf_put_u32(writer, id->size);
	elf_put_u32(writer, NT_GNU_BUILD_ID);
	elf_put_string(writer, ELF_NOTE_GNU);
	buffer_append(&writer->out, id->bytes, align_up(id->size, sizeof(u32)));
}
