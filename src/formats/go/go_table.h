/*
 * The function table (pclntab) that Go 1.2 and later keep even in stripped programs, because the
 * runtime needs it for its own stack traces.
 *
 * The table lists the functions by address. Each has a record with its name, and with small
 * programs that map the offsets in its code to files, to lines and to the calls inlined there.
 * Since Go 1.18 the addresses of code and of the inlined calls are relative, and their bases stand
 * in the runtime's module data. go_table.c reads the header and the list, go_module.c finds the
 * bases, and go_frames.c runs the programs.
 *
 * The table is searched where it lies, so any thread may use it while its file is open.
 */
#pragma once

#include "formats/elf/elf_file.h"

/* Each is named after the release that introduced it. */
enum go_format {
	GO_FORMAT_NONE,
	GO_FORMAT_1_2,
	GO_FORMAT_1_16,
	GO_FORMAT_1_18,
	GO_FORMAT_1_20,
};

/* All zeros is empty. */
struct go_table {
	struct elf_file *file;
	enum go_format format;
	u64 address; /* of the header */
	u64 count;
	u8 instruction_size;
	u8 field_size; /* of an address or offset in `entries` */
	/* Each runs on to the end of the section. */
	struct bytes whole, entries, records, names, unit_files, file_names, programs;
	u64 text_base, data_base;
};

struct go_function {
	u64 start, end;
	const char *name;
	struct cursor record; /* what follows the name */
};

/* Empty if the file has none, or if the address of its code cannot be known. */
struct go_table go_table_locate(struct elf_file *file);

/* Where a function starts. At `count`, this is where the last one ends. */
u64 go_table_start_of(const struct go_table *table, u64 index);

/* These are false if there is no such function, or if its record is damaged. */
bool go_table_function(const struct go_table *table, u64 index, struct go_function *function);
bool go_table_find(const struct go_table *table, u64 address, struct go_function *function);
