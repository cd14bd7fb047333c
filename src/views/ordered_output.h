/*
 * Output that is made in turns on several threads, and written in the order of the turns. The turn
 * that is due streams its text, and the others wait once they are far ahead, so memory is bounded
 * however long the output is.
 */
#pragma once

#include "views/output_stream.h"

/* `thread` is as in parallel_for(). A long turn drains `out` now and then. */
typedef struct error *output_turn(void *context, size_t index, size_t thread,
				  struct output_stream *out);

MUST_CHECK struct error *write_in_order(struct output_stream *stream, size_t count, size_t threads,
					output_turn *turn, void *context);
