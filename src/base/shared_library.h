/* Libraries that are loaded only when needed, so that starting up does not pay for them. */
#pragma once

#include "base/error.h"

struct shared_function {
	const char *name;
	size_t offset; /* of its pointer in the caller's struct */
};

#define SHARED_FUNCTION(type, member, symbol)  \
	{                                      \
		symbol, offsetof(type, member) \
	}

/* Fills the struct at `pointers` by a list that ends with {}. The library stays loaded for good. */
MUST_CHECK struct error *
shared_library_load(const char *soname, const struct shared_function *functions, void *pointers);
