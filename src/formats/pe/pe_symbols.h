/* The names in a PE file, none of which has a size, and what bounds them. Any thread may call. */
#pragma once

#include "formats/pe/pe_file.h"

struct pe_symbol {
	struct bytes name; /* no NUL need follow it */
	u64 address;
	bool is_function, is_global;
};

/* Walks the COFF symbols that name a place; `next` begins as zero. False after the last. */
bool pe_next_symbol(const struct elf_file *file, const struct pe_headers *headers, u64 *next,
		    struct pe_symbol *symbol);

/* The same for the exports that have a name. */
bool pe_next_export(const struct elf_file *file, const struct pe_headers *headers, u64 *next,
		    struct pe_symbol *symbol);

/*
 * Where the function at `start` ends, by its entry in the table of functions or else by the next
 * one's. UINT64_MAX if that does not say; only files for x86-64 and arm64 have the table.
 */
u64 pe_function_end(const struct elf_file *file, const struct pe_headers *headers, u64 start);
