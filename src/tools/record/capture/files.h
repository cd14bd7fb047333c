/* The executable objects that processes have mapped, each opened once. For the watcher's thread. */
#pragma once

#include "tools/record/capture/state.h"

/* All zeros but `capture` is empty. */
struct captured_files {
	struct capture *capture;
	struct interner keys;
	VECTOR(struct captured_file *) list; /* by key; NULL where one was let go */
};

/*
 * Opens the object of a mapping, and amends the mapping if it lacks the ID. Gives NULL if there is
 * nothing to follow; otherwise the caller owes a captured_files_release().
 */
struct captured_file *captured_files_get(struct captured_files *files, const struct change *change,
					 s32 parent_pid);

/* A file that was never hit is closed with its last mapping. */
void captured_files_release(struct captured_files *files, struct captured_file *file);

void captured_files_hit(struct captured_files *files, struct captured_file *file);

void captured_files_compose_table(const struct captured_files *files, struct composer *table);

/* Warns of those that were hit and are not in the cache. */
void captured_files_deinit(struct captured_files *files);
