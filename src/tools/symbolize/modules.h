/*
 * The files and build IDs that requests name, each opened on first mention. One thread opens them;
 * any may then use them. All zeros but for the first group is empty.
 */
#pragma once

#include "base/text.h"
#include "symbols/elf/symbol_queries.h"
#include "symbols/symbolizer.h"

struct module {
	const char *name;    /* as it was given, but a build ID in capitals */
	struct error *fault; /* why it cannot be read; all that follows is then zero */
	struct object *object;
	const struct elf_file *file;
	struct symbol_files symbol_files;
};

struct modules {
	struct catalog *catalog;
	unsigned int jobs;

	struct interner names[2]; /* paths, and build IDs */
	VECTOR(struct module *) lists[2];
	struct arena arena;
};

/* Sets `is_new` on the first mention. A file that cannot be read is no error here. */
MUST_CHECK struct error *modules_get(struct modules *modules, struct text name, bool is_build_id,
				     struct module **module, bool *is_new);
void modules_deinit(struct modules *modules);
