/*
 * Files that a recorder opened when they were mapped, for a reader in the same process. They are
 * the very files, even if they are deleted or in a container. Any thread may call.
 */
#pragma once

#include "formats/perfdata/sideband.h"
#include "store/store.h"

struct held_files;

/* NULL when memory runs out. */
struct held_files *held_files_create(void);
void held_files_destroy(struct held_files *files);

/* Lets it keep that many descriptors, or fewer, and returns how many. Until then it keeps none. */
size_t held_files_allow(struct held_files *files, size_t descriptors);

/*
 * Keeps a copy of `fd` under the mapping's path and its ID, or else inode. The oldest makes room.
 */
void held_files_add(struct held_files *files, const struct mmap_record *mapping, int fd);

/* A descriptor to close, or -1. `files` may be NULL. */
int held_files_open(struct held_files *files, const struct object_identity *identity);
