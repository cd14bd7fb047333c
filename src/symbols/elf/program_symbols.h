/*
 * Every source of names in a program or library and its debug file: .symtab, .dynsym,
 * MiniDebugInfo, Go's table, the stubs, and a PE file's symbols and exports. One thread
 * initializes; after that any thread may look up.
 */
#pragma once

#include "base/arena.h"
#include "formats/go/go_table.h"
#include "symbols/catalog.h"
#include "symbols/symbol_table.h"

struct program_symbols {
	struct catalog *catalog;
	struct elf_file *binary; /* NULL if there is only a debug file */
	struct elf_file *mini_debug_info;
	struct symbol_table table;
	struct go_table go;
	struct arena pe_names;
	bool stripped;

	/* These are needed for few addresses, and so are built on first use. */
	VECTOR(const struct elf_section *) stub_sections;
	struct once stubs_once, frames_once;
	struct symbol_table stubs;
	struct arena stub_names;
	struct frame_index *frames;

	/* For a relocatable file. */
	struct elf_file *symtab_file;
	struct once by_section_once;
	struct symbol_table by_section;
};

/* Borrows the files, which may be the same or NULL. `symtab_file` has the fullest .symtab. */
void program_symbols_init(struct program_symbols *symbols, struct catalog *catalog,
			  struct elf_file *binary, struct elf_file *symtab_file);
void program_symbols_deinit(struct program_symbols *symbols);

/* The match is ambiguous if the symbol may be folded; folded_choose() settles that. */
void program_symbols_match(struct program_symbols *symbols, u64 address,
			   struct symbol_match *match);

/* In a relocatable file, whose symbols count from the section with this index. */
void program_symbols_match_in_section(struct program_symbols *symbols, u32 section, u64 offset,
				      struct symbol_match *match);

/* As object_find_range(). What Go's table describes has none. */
enum range_kind program_symbols_find_range(struct program_symbols *symbols, u64 address,
					   struct margins *margins);

/* As object_ops.find_source, for code that no DWARF describes: Go's table has lines of its own. */
void program_symbols_find_source(struct program_symbols *symbols, u64 address,
				 source_frames *frames);
