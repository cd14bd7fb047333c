/*
 * Inline frames and source lines from DWARF 2 to 5, with dwz, .dwo and .dwp files. A unit is
 * decoded when an address first falls into it. Any thread may look up, and different units decode
 * in parallel. Damaged DWARF gives fewer frames, never an error.
 *
 * libdw is not used: it serves one thread, and before 0.191 reads neither .dwp nor zstd.
 */
#pragma once

#include "formats/elf/elf_file.h"
#include "store/used_file.h"
#include "symbols/object.h"

struct dwarf;

/*
 * Reads next to nothing yet. Borrows `file`, which has passed the rule of evidence for `object`;
 * the object gives the options, and hears of the search for further files. NULL without memory.
 */
struct dwarf *dwarf_create(struct object *object, struct elf_file *file);
void dwarf_destroy(struct dwarf *dwarf);

/* As object_ops.find_source, for an address as the file was linked. */
void dwarf_find_source(struct dwarf *dwarf, u64 address, source_frames *frames);

/* The same in a named section of a relocatable file, such as a kernel module. */
void dwarf_find_source_in_section(struct dwarf *dwarf, const char *name, u64 offset,
				  source_frames *frames);

/* Finds all the dwz, .dwp and .dwo files that the DWARF refers to, and visits each. */
MUST_CHECK struct error *dwarf_visit_companions(struct dwarf *dwarf, used_file_visitor *visit,
						void *context);
