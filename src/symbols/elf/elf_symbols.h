/* The symbols of an ELF file that can name an address, chosen as perf chooses them. */
#pragma once

#include "formats/elf/elf_file.h"
#include "symbols/symbol_table.h"

/*
 * Adds those of a SHT_SYMTAB or SHT_DYNSYM section, which may be NULL. Each one's tag is the index
 * of its section, and one without a size ends with that section at the latest. In a relocatable
 * file they start at their offset in it. False when memory runs out.
 */
MUST_CHECK bool elf_add_symbols(struct elf_file *file, const struct elf_section *section,
				struct symbol_table *table);
