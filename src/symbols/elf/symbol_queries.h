/* What a symbolizer asks of ELF symbols, and a profile does not. Any thread may call. */
#pragma once

#include "base/table.h"
#include "formats/elf/elf_file.h"
#include "symbols/symbol_table.h"

/* The first symbol with this mangled name after `previous`, which may be NULL; or NULL. */
const struct symbol *symbols_next_named(const struct symbol_table *table, const char *name,
					const struct symbol *previous);

/* The source files that local symbols are listed under. Built on first use; all zeros is ready. */
struct symbol_files {
	struct once once;
	struct table names; /* by the symbol's address */
};

/* NULL if the symbol at `start` is not local. `file` is the same in each call. */
const char *symbol_files_find(struct symbol_files *files, struct elf_file *file, u64 start);
void symbol_files_deinit(struct symbol_files *files);
