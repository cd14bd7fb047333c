/* Looking for an object's files on disk. Each place that is tried is noted with the object. */
#pragma once

#include "store/evidence.h"
#include "symbols/catalog.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"

/* One search; one thread. */
struct search {
	struct object *object;
	/* Judges a file that could be opened. */
	struct verdict (*weigh)(struct search *search, struct elf_file *file, int fd);

	/* Set by the first file that is admitted, after which nothing more is tried. */
	struct elf_file *found;
	enum standing standing;
	/* Why the first file that exists was refused. */
	enum unknown_reason refusal;
};

/* A path as it stands. NULL is no place. */
void search_path(struct search *search, const char *path);

/* The same for a path in a buffer, which may have run out of memory. */
void search_built_path(struct search *search, struct buffer *path);

/* A path of the recorded machine, which --symfs moves. */
void search_recorded_path(struct search *search, const char *format, ...) PRINTF_LIKE(2, 3);

/* A member of the ID's entry in SYMFS/.debug and in the cache. */
void search_cache(struct search *search, const struct build_id *id, const char *member);

/* The ID's file in /usr/lib/debug/.build-id. */
void search_debug_directory(struct search *search, const struct build_id *id);

/* The length of a path's directory, for "%.*s", with its final slash. */
static inline int directory_length(const char *path)
{
	return (int)(base_name(path) - path);
}
