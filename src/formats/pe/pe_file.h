/*
 * This folder reads the PE files of Windows, which Wine maps as Linux maps ELF files.
 *
 * A PE file is opened as an elf_file: pe_file.c gives each of its sections a section and a segment,
 * at the addresses for which it was linked. So the search for files, the cache, the reading of code
 * and DWARF (as MinGW writes it) need to know nothing of PE. Only its symbols, its exports and the
 * bounds of its functions have forms of their own, which pe_symbols.h reads. PDB files are not
 * read.
 */
#pragma once

#include "formats/elf/elf_file.h"

enum pe_directory {
	PE_EXPORTS = 0,
	PE_FUNCTIONS = 3, /* the "exception table" */
	PE_DEBUG = 6,
};

/* What the headers say beyond what an elf_file holds. */
struct pe_headers {
	u16 machine, section_count;
	bool is_64bit;
	u64 base; /* the addresses in all tables are relative to it */
	struct bytes directories, sections, symbols, strings;
};

/* False if the image is no PE file. */
bool pe_read_headers(const struct file_image *file, struct pe_headers *headers);

/* Fills in a file that has only its image. */
MUST_CHECK struct error *pe_read_tables(struct elf_file *file, const struct pe_headers *headers);

/* The table that a directory points to. Empty if there is none. */
struct bytes pe_directory(const struct elf_file *file, const struct pe_headers *headers,
			  enum pe_directory directory);

/* PE files are little-endian. */
static inline struct cursor pe_cursor(struct bytes bytes, u64 offset)
{
	return cursor_from(bytes, offset, HOST_BIG_ENDIAN);
}

#define PE_SYMBOL_SIZE 18
#define PE_SHORT_NAME_SIZE 8
