/* Running tasks as /proc shows them. Any may be gone at any moment. Any thread may call. */
#pragma once

#include "base/text.h"
#include "events/host/number_set.h"
#include "formats/perfdata/sideband.h"

#define TASK_NAME_SIZE 64
#define FOREIGN_PROC "/proc is not that of our PID namespace; `mount -t proc proc /proc` mends it"

struct task_status {
	char name[TASK_NAME_SIZE];
	s32 pid, parent_pid;
	u32 uid; /* effective */
	u32 threads;
	bool is_zombie;
};

/* False if /proc was mounted in another PID namespace, and so has other numbers than ours. */
bool process_numbers_are_ours(void);

MUST_CHECK struct error *process_list_all(number_set *pids);
MUST_CHECK struct error *process_list_threads(s32 pid, number_set *tids);

MUST_CHECK bool task_read_status(s32 tid, struct task_status *status);

/* The lines of its maps file, for process_next_mapping(); empty if we may not read it. */
struct text process_read_maps(s32 pid, struct arena *arena);

/* Fills all but the task and the build ID, with paths as the kernel's records have them. */
bool process_next_mapping(struct text *maps, struct arena *arena, struct mmap_record *mapping);
