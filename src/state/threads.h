/* The live threads and their processes, by ID. An ID that is used again starts a new life. */
#pragma once

#include "state/process.h"

struct thread {
	s32 tid;
	const char *comm; /* NULL until one is recorded */
	struct process *process;
	u64 exit_number; /* 0 while it lives */

	/* The last scene made for it, and the serial of the scenes that hold it. */
	const struct scene *scene;
	u64 scene_serial;
};

struct exited_thread {
	s32 tid;
	u64 number, time;
};

/* All zeros is empty. */
struct threads {
	struct table by_tid, processes_by_pid;
	VECTOR(struct exited_thread) exited; /* oldest first, from `first_exited` */
	size_t first_exited;
	u64 exits;
};

static inline struct thread *threads_find(const struct threads *threads, s32 tid)
{
	return table_get(&threads->by_tid, (u32)tid);
}

/* Adds the thread if it is new, or known under another pid. A `pid` of -1 matches any. */
MUST_CHECK struct error *threads_get(struct threads *threads, s32 pid, s32 tid,
				     struct thread **thread);

/* Ends whatever had that tid. A NULL `process` starts a new one, born at `time`. */
MUST_CHECK struct error *threads_start(struct threads *threads, s32 pid, s32 tid,
				       struct process *process, u64 time, struct thread **thread);

/* The thread stays for a while, since it can still be sampled on its way out. */
MUST_CHECK struct error *threads_note_exit(struct threads *threads, s32 tid, u64 time);

void threads_deinit(struct threads *threads);
