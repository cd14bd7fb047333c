/* The search for the ELF files of a kernel or a module, under the rule of evidence. */
#pragma once

#include "formats/elf/elf_file.h"
#include "symbols/catalog.h"

/* What speaks for a candidate where no build ID was recorded. */
enum standing {
	STANDING_NONE,	/* nothing: a cache entry, or a likely place */
	STANDING_LOCAL, /* it has the recorded path, on what may be the recorded machine */
	STANDING_POINTED_AT,
};

/* All zeros is an empty result. */
struct kernel_files {
	struct elf_file *symbols;   /* with a symbol table, and DWARF if that was found first */
	struct elf_file *code;	    /* may be the same file */
	enum unknown_reason reason; /* why a file that exists was refused */
};

struct kernel_search {
	struct object *object; /* hears of each attempt */
	struct build_id build_id;
	struct kernel_files *files;
	/* The kind's own objection to a file, as a clause, or NULL. */
	const char *(*objection)(struct object *object, struct elf_file *file);
};

/* Tries one path, unless the search has all it needs. Returns whether the file was taken. */
bool kernel_search_try(const struct kernel_search *search, enum standing standing,
		       const char *format, ...) PRINTF_LIKE(3, 4);

/* The places that are named after the build ID: the cache, and /usr/lib/debug. */
void kernel_search_debug_files(const struct kernel_search *search);
void kernel_search_cached_file(const struct kernel_search *search);
void kernel_search_download(const struct kernel_search *search);

void kernel_files_deinit(struct kernel_files *files);

/* An error's message without the path that it begins with. */
const char *kernel_error_cause(const struct error *error, const char *path);

/* Notes a failed attempt, and consumes the error. */
void kernel_note_error(struct object *object, const char *path, struct error *error);
