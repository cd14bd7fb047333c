/* A table of what a stage knows about each thread, by its ID. */
#pragma once

#include "base/table.h"

/* The thread's entry, which is all zeros at first. NULL when memory runs out. */
static inline void *thread_entry(struct table *threads, s32 tid, size_t size)
{
	struct table_slot *slot = table_insert(threads, (u32)tid);

	if (slot && (slot->pointer || (slot->pointer = calloc(1, size))))
		return slot->pointer;
	table_remove(threads, (u32)tid);
	return NULL;
}

/* Frees the entries too, and leaves the table empty. */
static inline void thread_table_clear(struct table *threads)
{
	table_for_each(slot, threads)
		free(slot->pointer);
	table_deinit(threads);
}
