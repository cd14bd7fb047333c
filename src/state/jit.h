/* Generated code in a process: perf maps, and jitdump entries as they come and go in time. */
#pragma once

#include "state/space.h"
#include "symbols/catalog.h"

/* One program image of one process: exec starts another. All but `pid` and `born` begin as zero. */
struct jit_process {
	s32 pid;
	u64 born;	   /* on the samples' clock; 0 if it was running when the recording began */
	struct space code; /* what its jitdumps have loaded so far */
	u64 next_change;   /* when jit_process_advance() has work next; 0 for never */

	struct object *map, *parent_map;   /* NULL without executable anonymous memory */
	u64 lowest, highest;		   /* the bounds of that memory */
	VECTOR(struct jit_replay) replays; /* one for each jitdump */
	struct object *program;		   /* the first file that it mapped as code */
};

/*
 * Completes a mapping of executable anonymous memory, whose start and end are set. `user` is the
 * process's address space, whose other such mappings may change too.
 */
MUST_CHECK struct error *jit_process_map_anonymous(struct jit_process *process,
						   struct catalog *catalog,
						   const struct mmap_record *mmap,
						   struct space *user, struct mapping *mapping);

/* Sees every file that the process maps, since that is how a runtime announces its jitdump. */
MUST_CHECK struct error *jit_process_note_file(struct jit_process *process, struct catalog *catalog,
					       const struct mmap_record *mmap,
					       const struct mapping *mapping, u64 time);

/* Brings `code` up to `time`. */
MUST_CHECK struct error *jit_process_advance(struct jit_process *process, u64 time);

/* A forked child keeps the code that its parent had. */
MUST_CHECK struct error *jit_process_inherit(struct jit_process *child,
					     const struct jit_process *parent);

/*
 * A child has a perf map of its own, but shares its parent's address space, since changing each
 * anonymous mapping would cost forks times mappings. This one mapping, which spans them all, takes
 * their place in a look-up. It has no object if there is nothing to replace.
 */
static inline struct mapping jit_process_inherited_code(const struct jit_process *process)
{
	return (struct mapping){ process->lowest, process->highest, process->lowest,
				 process->parent_map ? process->map : NULL };
}

void jit_process_deinit(struct jit_process *process);

/* The files that `inject --jit` makes, one for each piece of code. */
static inline bool is_jitted_file(const char *path)
{
	return starts_with(base_name(path), "jitted-") && ends_with(path, ".so");
}
