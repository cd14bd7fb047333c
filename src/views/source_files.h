/*
 * The source files of objects, as lines. Each is sought once (store/source_search.h) and then kept.
 * Any thread may call.
 */
#pragma once

#include "store/source_search.h"
#include "symbols/catalog.h"

/* All zeros but for the options is empty. */
struct source_files {
	struct source_options options;
	pthread_mutex_t lock;
	struct interner keys;
	VECTOR(struct source_entry *) entries; /* by key */
};

struct source_file {
	const char *path; /* as the debug information has it */
	const struct object *object;
	enum source_state state;
	VECTOR(const char *) lines; /* without their ends; the first is line 1 */
};

void source_files_deinit(struct source_files *files);

/* The file of a frame that has one. NULL only when memory runs out, which the catalog notes. */
const struct source_file *source_files_get(struct source_files *files, struct object *object,
					   const struct source_frame *frame);

/* NULL if there is no such line, or no text to show. `file` may be NULL. */
static inline const char *source_file_line(const struct source_file *file, u32 number)
{
	return file && number && number <= file->lines.count ? file->lines.items[number - 1] : NULL;
}

/* By path. It gives 0 only for one and the same. */
int source_file_compare(const struct source_file *a, const struct source_file *b);

/* One word, for machines. */
const char *source_state_name(enum source_state state);

/* What a reader must know of such a file, to follow its name; NULL if all is well. */
const char *source_state_caveat(enum source_state state);

/* Warns of the files that were found but may have changed. Call it when no thread is reading. */
void source_files_warn(const struct source_files *files, struct catalog *catalog);
