/* The symbols and exports of a PE file that can name code. */
#pragma once

#include "base/arena.h"
#include "formats/pe/pe_file.h"
#include "symbols/symbol_table.h"

/* Adds them to an unfinished table, with copies of their names in `arena`. False without memory. */
MUST_CHECK bool pe_add_names(const struct elf_file *file, const struct pe_headers *headers,
			     struct arena *arena, struct symbol_table *table);
