/* The executable objects that processes have mapped, each opened once. For the watcher's thread. */
#pragma once

#include "base/table.h"
#include "state/space.h"
#include "tools/record/capture/saver.h"

/* All zeros but for the first two members is empty. */
struct captured_files {
	const struct capture_services *services;
	const struct elf_file *own_vdso;

	VECTOR(struct captured_file *) list;
	struct table by_version; /* by a hash of the path, the ID and the version */
	struct table usual_tags; /* by a hash of the path, the ID and the output's part */
	struct table tabulated;	 /* by a hash of the path and the ID: those that were hit */
	struct arena arena;
};

/*
 * Opens the object of a mapping, and amends the mapping with what it lacks. Gives NULL if there is
 * nothing to follow, because it was hit before or is of no use.
 */
struct object *captured_files_get(struct captured_files *files, const struct change *change,
				  s32 parent_pid);

/* Has the mapping's file saved, unless that was done. */
void captured_files_hit(struct captured_files *files, s32 pid, const struct mapping *mapping);

/* The sweep closes the files that are in no space that was marked since the last one. */
void captured_files_mark(struct space space);
void captured_files_sweep(struct captured_files *files);

void captured_files_compose_table(const struct captured_files *files, struct composer *table);

void captured_files_deinit(struct captured_files *files);
