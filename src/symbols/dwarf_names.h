/*
 * The names of the functions that one object's DWARF describes. A function is inlined in many
 * places and its name is long, so each is made once and kept. Any thread may call.
 *
 * GCC gives no linkage name to a C++ function that only its own file can see: those in anonymous
 * namespaces, lambdas and the members of local classes. Their plain names, such as "operator()",
 * tell little and are shared by many, so they are qualified by the scopes around them.
 */
#pragma once

#include "formats/dwarf/declarations.h"
#include "symbols/catalog.h"

/* All zeros but for `catalog` is empty. */
struct dwarf_names {
	struct catalog *catalog;
	pthread_mutex_t lock;
	struct interner strings;
	struct table made;  /* by the address of the mangled name, or of the function's entry */
	struct arena arena; /* holds those names */
};

void dwarf_names_deinit(struct dwarf_names *names);

/* A lasting copy of any text. NULL when memory runs out, which the catalog hears. */
const char *dwarf_names_keep(struct dwarf_names *names, struct buffer *text);

/* As the options want it, for an entry in `unit`. NULL if it has no name, as in the next. */
const char *dwarf_names_shown(struct dwarf_names *names, const struct unit *unit,
			      const struct declaration *function, bool is_inlined);

/* As its symbol reads when demangled: with scopes and without parameters, whatever the options. */
const char *dwarf_names_qualified(struct dwarf_names *names, const struct unit *unit,
				  const struct declaration *function);
