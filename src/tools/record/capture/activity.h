/* What the main thread tells the watcher: what one pass over the rings brought. */
#pragma once

#include "base/arena.h"
#include "events/describe/kernel_maps.h"
#include "formats/perfdata/compose.h"

#define HIT_PAGE_SIZE (4 * KIB)

enum change_kind {
	CHANGE_MAP,
	CHANGE_FORK,
	CHANGE_EXEC,
	CHANGE_EXIT,
};

struct change {
	enum change_kind kind;
	size_t order; /* of arrival */
	u32 part;     /* counts the output's files */
	struct record_origin origin;
	enum cpu_mode mode;
	struct mmap_record mapping; /* other kinds have only its pid and tid */
	s32 parent_pid;
	s64 noted; /* when it had happened at the latest, by the wall clock, in nanoseconds */
};

struct page_hit {
	s32 pid; /* KERNEL_PID for the kernel outside its own text */
	u64 page;
};

/* The registers or the stack of a sample that will be unwound. Any word may be a return address. */
struct stack_words {
	s32 pid;
	bool are_32bit;
	struct bytes bytes;
};

struct activity {
	u32 part;
	VECTOR(struct change) changes;
	VECTOR(struct page_hit) hits;
	VECTOR(struct stack_words) stacks;
	struct record_origin first_kernel_hit;
	struct arena arena;
};

static inline void activity_destroy(struct activity *activity)
{
	if (!activity)
		return;
	vector_deinit(&activity->changes);
	vector_deinit(&activity->hits);
	vector_deinit(&activity->stacks);
	arena_deinit(&activity->arena);
	free(activity);
}
