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
	u32 file, line;
	u64 address; /* where the entry's own code starts, if that is one piece */
};

struct declaration declaration_read(const struct unit *unit, u64 entry);

/* The linkage name, or failing that the plain name, or NULL. Reads no further than it must. */
const char *declaration_raw_name(const struct unit *unit, u64 entry);

struct variable {
	u64 address;
	const struct unit *unit;
	u64 entry;
};

typedef VECTOR(struct variable) variables;

/* Appends the unit's variables that have a fixed address. False when memory runs out. */
MUST_CHECK bool variables_add(variables *list, const struct unit *unit);
