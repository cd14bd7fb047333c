/* Paths and links inside the build ID cache, for the files that implement it and for archives. */
#pragma once

#include "store/cache/cache.h"

#define CACHE_LINKS ".build-id"
#define CACHE_LINK_PREFIX "../../"
#define CACHE_DIRECTORY_MODE 0755
/* A shorter ID could as well be a folder's name, such as "db" or "2024". */
#define CACHE_UNMISTAKABLE_ID_SIZE 8

/* Appends ".build-id/xx/rest". */
void cache_link_name(const struct build_id *id, struct buffer *path);

/* Appends the directory that stands for an untrusted name; it has no "..", and avoids the links. */
void cache_name_directory(const char *name, struct buffer *relative);

/* The member that an entry of the old layout, a single file, stands for. */
const char *cache_main_member(const char *relative);

/* Whether perf or we give a member this name; and whether that member is made from an ELF file. */
bool cache_is_member(const char *name);
bool cache_is_elf_member(const char *name);

/* Whether a relative path stays below its start, going by its text. */
bool cache_path_is_inside(const char *relative);

/* Sets `relative` to where the ID's link leads, from the root. False unless that is inside. */
bool cache_read_link(const char *root, const struct build_id *id, struct buffer *relative);

/* Whether all the directories that lead to `relative` are there, and none is a symbolic link. */
bool cache_path_is_reachable(const char *root, const char *relative);

/* Creates `relative` and the directories that lead to it, and refuses to follow a symbolic link. */
MUST_CHECK struct error *cache_make_directory(const char *root, const char *relative);

/* Points the ID's link at `relative`, in one step. */
MUST_CHECK struct error *cache_set_link(const char *root, const struct build_id *id,
					const char *relative);

/* Keeps other writers out until `fd` is closed. Creates the root. */
MUST_CHECK struct error *cache_lock(const char *root, int *fd);

/* The next shorter ID that an old recording may have padded with zeros to this one. */
bool build_id_unpad(struct build_id *id);
