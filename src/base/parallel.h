/* A loop whose turns run on several threads. */
#pragma once

#include "base/error.h"

/* One for each CPU that we may run on, up to a number beyond which they mostly wait. */
unsigned int parallel_default_threads(void);

/* For a number that the user gave: turns 0 into that default, and refuses an absurd one. */
MUST_CHECK struct error *parallel_choose_threads(unsigned int *threads);

/* `thread` is below the number of turns, and no two turns have the same one at once. */
typedef struct error *parallel_turn(void *context, size_t index, size_t thread);

/*
 * Starts the indices below `count` in order, on at most `threads` threads, of which the caller's is
 * one. A thread takes no more turns after an error. If the system refuses more threads, those that
 * there are take all the turns.
 */
MUST_CHECK struct error *parallel_for(size_t count, size_t threads, parallel_turn *turn,
				      void *context);

/* The items from `first` up to `end`, as the `index`th turn. */
struct slice {
	size_t first, end;
	size_t index, thread;
};

static inline size_t slice_count(size_t count, size_t slice_size)
{
	return (count + slice_size - 1) / slice_size;
}

/* The same for many small items, `slice_size` of them to a turn. */
MUST_CHECK struct error *parallel_slices(size_t count, size_t slice_size, size_t threads,
					 struct error *(*turn)(void *context, struct slice slice),
					 void *context);
