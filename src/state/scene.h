/* All that is needed to name a thread's addresses at one moment. Immutable. */
#pragma once

#include "state/kernel.h"

struct scene {
	u64 number; /* no other scene of its machine has it; never zero */
	s32 pid, tid;
	const char *comm; /* ":TID" if none was recorded; lives as long as the session */
	bool comm_recorded;

	/* Searched in this order. */
	struct space jit; /* code that a jitdump names */
	struct space user;
	struct space before_exec; /* registers point into it for part of an execve */
	/* Stands for those of `user`'s mappings that still name another process's perf map. */
	struct mapping inherited_code;

	struct kernel_layout kernel, guest_kernel;

	/* Equal versions of a mode mean equal answers from scene_find(). Never zero. */
	u64 versions[CPU_MODE_COUNT];
};

/* Where a branch from code in `mode` can lead besides. */
static inline enum cpu_mode cpu_mode_counterpart(enum cpu_mode mode)
{
	static const enum cpu_mode counterparts[CPU_MODE_COUNT] = {
		[CPU_MODE_KERNEL] = CPU_MODE_USER,
		[CPU_MODE_USER] = CPU_MODE_KERNEL,
		[CPU_MODE_GUEST_KERNEL] = CPU_MODE_GUEST_USER,
		[CPU_MODE_GUEST_USER] = CPU_MODE_GUEST_KERNEL,
	};

	return counterparts[mode];
}

/* The mode alone chooses the address space. NULL if nothing is mapped there. */
const struct mapping *scene_find(const struct scene *scene, enum cpu_mode mode, u64 address);

/* The one way to read code: verified files, kcore and text pokes. Returns how many bytes it got. */
size_t scene_read_code(const struct scene *scene, enum cpu_mode mode, u64 address, void *code,
		       size_t size);

/* On the thread that owns the machine. */
void scene_release(struct scene *scene);
