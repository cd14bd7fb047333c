/*
 * The perf maps and jitdumps of processes. They grow, so they are copied late, and under a label
 * that the mapping is amended with. For the watcher's thread.
 */
#pragma once

#include "base/table.h"
#include "tools/record/capture/saver.h"

/* All zeros but for `services` is empty. */
struct jit_files {
	const struct capture_services *services;
	struct table by_pid; /* a list for each, from the newest */
	bool lacked_descriptors;
};

/* Follows the jitdump that a mapping announces, or for anonymous code the process's perf map. */
void jit_files_note_mapping(struct jit_files *files, const struct change *change);

/* Follows a new process's perf map if its parent's is followed, as it may add to that code. */
void jit_files_note_fork(struct jit_files *files, const struct change *fork);

/* The process was hit. */
void jit_files_hit(struct jit_files *files, s32 pid);

/* Its program has ended, by an exit or an exec. */
void jit_files_end(struct jit_files *files, s32 pid);

/* After each pass: copies those for the last time whose programs had ended before it. */
void jit_files_retire(struct jit_files *files);

/* Copies all for the last time. */
void jit_files_deinit(struct jit_files *files);
