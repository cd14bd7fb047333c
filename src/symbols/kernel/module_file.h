/*
 * A .ko file with its code at run-time addresses. It is relocatable, so each section is placed by
 * itself. One thread places and finishes it; after that any thread may look up. All zeros is a
 * module without a file, in which nothing is found.
 */
#pragma once

#include "symbols/kernel/image.h"

struct module_file {
	struct elf_file *elf; /* borrowed, as is `code` */
	struct elf_file *code;
	u64 *addresses; /* by section; 0 for one that is not code, or whose place is not known */
	struct symbol_table symbols;
	struct dwarf *dwarf;

	struct once relocated;
	u8 **contents; /* by section: a copy with its branches resolved, or NULL */
};

MUST_CHECK struct error *module_file_init(struct module_file *file, struct object *object,
					  const struct kernel_files *files);

/* By where kallsyms has its functions. They disagree if that takes more than moving sections. */
MUST_CHECK struct error *module_file_place_as_listed(struct module_file *file,
						     const struct kallsyms *table, const char *name,
						     bool *agrees);

/* By the rules of the kernel's loader, as far as they are the same in every kernel. */
void module_file_place_as_loaded(struct module_file *file, u64 start);

MUST_CHECK struct error *module_file_finish(struct module_file *file);
void module_file_deinit(struct module_file *file);

/* The index of the section that holds `address`, or 0. */
size_t module_file_section_at(const struct module_file *file, u64 address);

/* Of the function that begins there; 0 if the file does not say. */
u64 module_file_function_size(const struct module_file *file, u64 start);

void module_file_find_source(const struct module_file *file, u64 address, source_frames *frames);

/* Direct branches are resolved, on x86-64 and arm64. Elsewhere it gives nothing. */
size_t module_file_read_code(struct module_file *file, struct kernel_image *image, u64 address,
			     void *code, size_t size);
