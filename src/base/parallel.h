/* A loop whose turns run on several threads. */
#pragma once

#include "base/error.h"

/* `thread` is below the number of turns, and no two turns have the same one at once. */
typedef struct error *parallel_turn(void *context, size_t index, size_t thread);

/*
 * Starts the indices below `count` in order, on at most `threads` threads, of which the caller's is
 * one. A thread takes no more turns after an error. If the system refuses more threads, those that
 * there are take all the turns.
 */
MUST_CHECK struct error *parallel_for(size_t count, size_t threads, parallel_turn *turn,
				      void *context);
