/*
 * The names of functions that DWARF describes, spelled as their symbols would be demangled.
 *
 * GCC gives no linkage name to a C++ function that only its own file can see: those in anonymous
 * namespaces, lambdas and the members of local classes. Their plain names, such as "operator()",
 * tell little and are shared by many, so they are qualified by the scopes around them.
 */
#pragma once

#include "base/buffer.h"
#include "formats/dwarf/declarations.h"

/* Whether the plain name is all that a declaration in this unit has, and needs its scopes. */
bool needs_qualifying(const struct unit *unit, const struct declaration *function);

/* Appends the function's name with its scopes, and without parameters. Any thread may call. */
void append_qualified_name(const struct unit *unit, const struct declaration *function,
			   struct buffer *name);
