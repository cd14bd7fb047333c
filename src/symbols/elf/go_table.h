/*
 * The function table (pclntab) that Go 1.2 and later keep even in stripped programs. It is searched
 * where it lies, so any thread may use it while its file is open. All zeros is empty.
 */
#pragma once

#include "formats/elf/elf_file.h"
#include "symbols/object.h"

struct go_table {
	struct bytes entries, functions, names;
	u64 count, text_start;
	u8 field_size;
	bool swap;
};

/* Empty if the file has none. */
struct go_table go_table_locate(struct elf_file *file);

/* Leaves `match` alone unless a function covers the address. */
bool go_table_match(const struct go_table *table, u64 address, struct symbol_match *match);
