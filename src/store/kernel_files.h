/* The judge of the ELF files of a kernel or a module. kernel_paths.h leads it to them. */
#pragma once

#include "store/search.h"

/* All zeros is an empty result. */
struct kernel_files {
	struct elf_file *symbols;   /* with a symbol table, and DWARF if that was found first */
	struct elf_file *code;	    /* may be the same file */
	enum unknown_reason reason; /* why a file that exists was refused */
};

void kernel_files_deinit(struct kernel_files *files);

struct kernel_search {
	struct search search;
	struct build_id build_id; /* none if it is not known */
	struct kernel_files *files;
};

/* For OBJECT_KERNEL or OBJECT_MODULE. It goes on from what `files` holds already. */
struct kernel_search kernel_search_begin(struct file_query query, struct build_id build_id,
					 struct kernel_files *files);

/* Gives `files` its reason. */
void kernel_search_end(struct kernel_search *search);
