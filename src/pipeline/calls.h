/*
 * What a frame's place in a stack tells about its name, beyond what its address does.
 *
 * A return address can lie past the end of its function, or in data if the chain went astray. And
 * where functions were folded into one, only the caller can tell which was called. All this is
 * decided once for each distinct location or pair of locations, and the locator remembers it.
 */
#pragma once

#include "pipeline/resolver.h"

/*
 * Corrects the match of a return address. True if that is left open, because the address may also
 * be that of an interrupted instruction; calls_return_past_the_end() then decides.
 */
bool calls_match_return(struct object *object, u64 offset, struct symbol_match *match);

/* Whether the call before `frame` led to `callee`. If so, gives the function that ends with it. */
bool calls_return_past_the_end(const struct frame *frame, const struct frame *callee,
			       struct symbol_match *match);

/* Whether `caller` tells which of the functions folded at `location` it called, and which. */
bool calls_name_callee(const struct location *location, const struct location *caller,
		       struct symbol_match *match);
