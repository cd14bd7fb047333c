/*
 * What the source declares: the names and places of functions and variables. An entry for code or
 * data seldom holds these itself, but refers to an abstract instance, which may refer on to a
 * declaration. Any thread may call. An `entry` is an offset in its unit.
 */
#pragma once

#include "formats/dwarf/unit.h"

/* What is not known is NULL or 0. */
struct declaration {
	const char *name, *linkage_name;
	const struct unit *file_unit; /* whose line table numbers `file` */
	u32 file, line, column;
	u16 tag;
	u64 address; /* where the entry's own code starts, if that is one piece */

	/* The last entry on the way, which stands in the scope that declares it. */
	const struct unit *home;
	u64 home_entry;
};

struct declaration declaration_read(const struct unit *unit, u64 entry);

/* Faster, where only a name is wanted: it reads no further once it has the linkage name. */
struct declaration declaration_read_name(const struct unit *unit, u64 entry);

/*
 * Adds the hash of the plain name of each function that the unit defines, even if the linker has
 * discarded its code. False when memory runs out.
 */
MUST_CHECK bool defined_functions_add(struct table *hashes, const struct unit *unit);

struct variable {
	u64 address;
	const struct unit *unit;
	u64 entry;
};

typedef VECTOR(struct variable) variables;

/* Appends the unit's variables that have a fixed address. False when memory runs out. */
MUST_CHECK bool variables_add(variables *list, const struct unit *unit);
