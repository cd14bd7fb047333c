/* Paths and links inside the build ID cache, for the files that implement it and for archives. */
#pragma once

#include "store/cache/cache.h"

#define CACHE_LINKS ".build-id"
#define CACHE_LINK_PREFIX "../../"
#define CACHE_DIRECTORY_MODE 0755

/* Appends ".build-id/xx/rest". */
void cache_link_name(const struct build_id *id, struct buffer *path);

/* Appends the place that stands for an untrusted name; it has no "..", and avoids the links. */
void cache_name_place(const char *name, struct buffer *place);

/* The member that an entry of the old layout, a single file, stands for. */
const char *cache_main_member(const char *place);

/* Whether a relative path stays below its start, going by its text. */
bool cache_place_is_inside(const char *place);

/* Sets `place` to where the ID's link leads, from the root. False unless that is inside. */
bool cache_read_link(const char *root, const struct build_id *id, struct buffer *place);

/* Whether all the directories that lead to `place` are there, and none is a symbolic link. */
bool cache_place_is_reachable(const char *root, const char *place);

/* Creates `place` and the directories that lead to it, and refuses to follow a symbolic link. */
MUST_CHECK struct error *cache_make_place(const char *root, const char *place);

/* Points the ID's link at `place`, in one step. */
MUST_CHECK struct error *cache_set_link(const char *root, const struct build_id *id,
					const char *place);

/* Keeps other writers out until `fd` is closed. Creates the root. */
MUST_CHECK struct error *cache_lock(const char *root, int *fd);

/* The next shorter ID that an old recording may have padded with zeros to this one. */
bool build_id_unpad(struct build_id *id);
