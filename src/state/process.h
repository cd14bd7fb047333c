/* One process's lifetime, from its fork to the end of its last thread, and what it has mapped. */
#pragma once

#include "state/jit.h"

struct process {
	s32 pid;
	s32 parent_pid; /* 0 if it is not known; only the recorder sets it */
	u32 threads;
	u64 version; /* changes with its spaces; the machine sets it */
	struct space user, before_exec;
	struct jit_process jit;
};

/* NULL when memory runs out. `born` is 0 if the process was running when the recording began. */
MUST_CHECK struct process *process_create(s32 pid, u64 born);
void process_destroy(struct process *process);

MUST_CHECK struct error *process_inherit(struct process *child, const struct process *parent);
void process_exec(struct process *process, u64 time);
MUST_CHECK struct error *process_map(struct process *process, struct catalog *catalog,
				     const struct mmap_record *mmap, u64 time);

/* Whether a mapping record's path stands for anonymous memory. */
bool mapping_has_no_file(const char *path);

/* What a record maps, whichever process it is for. Memory without a file gets no object. */
MUST_CHECK struct error *mapping_of_file(struct catalog *catalog, const struct mmap_record *mmap,
					 struct mapping *mapping);

/* Gives an ID to the mappings of a file that had none: in a pipe, it can come after them. */
MUST_CHECK struct error *process_adopt_build_id(struct process *process,
						const struct build_id_record *entry);
