/*
 * Writes the structures of an ELF file, in either class and byte order. The caller decides where
 * each one goes. As with any buffer, append freely and check once. One thread at a time.
 */
#pragma once

#include "base/buffer.h"
#include "formats/elf/elf_file.h"

struct elf_writer {
	struct buffer out;
	bool is_64bit, swap;
};

/* The table of segments follows the header directly. */
struct elf_header {
	u16 type, machine;
	u16 segment_count, section_count;
	u16 names_section;
	u64 sections_offset;
};

static inline void elf_writer_deinit(struct elf_writer *writer)
{
	buffer_deinit(&writer->out);
}

static inline size_t elf_writer_word_size(const struct elf_writer *writer)
{
	return writer->is_64bit ? sizeof(u64) : sizeof(u32);
}

static inline size_t elf_writer_symbol_size(const struct elf_writer *writer)
{
	return writer->is_64bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

/* Of the header and a table of that many segments. */
size_t elf_writer_headers_size(const struct elf_writer *writer, size_t segment_count);

void elf_put_u16(struct elf_writer *writer, u16 value);
void elf_put_u32(struct elf_writer *writer, u32 value);
/* An address or offset in the file's class. */
void elf_put_word(struct elf_writer *writer, u64 value);
/* With its NUL. */
void elf_put_string(struct elf_writer *writer, const char *text);
/* Zeros up to `offset`, which has not been passed yet. */
void elf_pad_to(struct elf_writer *writer, size_t offset);

void elf_put_header(struct elf_writer *writer, const struct elf_header *header);
void elf_put_segment(struct elf_writer *writer, const struct elf_segment *segment);

/* `name` is an offset into the string table, and stands for the struct's own name. */
void elf_put_section(struct elf_writer *writer, u32 name, const struct elf_section *section);
void elf_put_symbol(struct elf_writer *writer, u32 name, const struct elf_symbol *symbol);

/* The ID's bytes come last, but for padding to a multiple of four. */
void elf_put_build_id_note(struct elf_writer *writer, const struct build_id *id);
