/*
 * Finding the further files that DWARF refers to. Each must bear the ID that the reference gives.
 * Any thread may call.
 */
#pragma once

#include "formats/dwarf/unit.h"
#include "store/store.h"
#include "store/used_file.h"

/* All zeros but for the first three members is ready for use. */
struct companions {
	struct file_query query;
	struct elf_file *main;
	struct dwarf_listener *listener;

	struct once supplement_once, package_once;
	struct unit_file supplement;
	struct elf_file *package;
	atomic_flag warned_of_split_unit;
};

/* Where a skeleton unit's entries are. */
struct split_unit {
	struct unit_file file;
	struct unit *unit;
	struct elf_file *own_file; /* NULL if it lies in the package */
};

void companions_deinit(struct companions *companions);

/* The file that dwz made. NULL if there is none, or it was not found. */
struct unit_file *companions_supplement(struct companions *companions);

/* NULL if the unit is no skeleton, or its entries were not found. */
struct split_unit *split_unit_find(struct companions *companions, const struct unit *skeleton);
void split_unit_destroy(struct split_unit *split);

/* Visits every file that the units of `file` refer to. */
MUST_CHECK struct error *companions_visit(struct companions *companions, struct unit_file *file,
					  used_file_visitor *visit, void *context);
