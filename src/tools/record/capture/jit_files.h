/* The perf map and the jitdump of a process. For the watcher's thread. */
#pragma once

#include "tools/record/capture/state.h"

/*
 * Follows the jitdump that a mapping announces, or for anonymous code the process's perf map, and
 * amends the mapping with the label of its copy. *file is NULL at first, and may stay so.
 */
void jit_file_note_mapping(struct capture *capture, struct jit_file **file,
			   const struct change *change);

/* The process was hit. */
void jit_file_hit(struct capture *capture, struct jit_file *file);

/* Copies it for the last time. */
void jit_file_destroy(struct capture *capture, struct jit_file *file);
