/*
 * Tells whether an ELF file was cut short or partly overwritten, as a crash or a full disk leaves
 * copies in a cache. These are heuristics, and nothing stored depends on them. Any thread may call.
 */
#pragma once

#include "formats/elf/elf_file.h"

struct candidate;

/* What shows the damage, as a clause; NULL if nothing does. */
const char *file_damage(struct elf_file *file);

/* The same for a candidate, if it is from a cache. Damage to its DWARF alone does not count. */
const char *cached_damage(const struct candidate *candidate);
