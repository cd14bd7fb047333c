/*
 * Which namespace, class or function a declaration stands in. Entries do not point to their
 * parents, so the first question about a unit reads all of it. Any thread may call.
 */
#pragma once

#include "formats/dwarf/unit.h"

/*
 * For the entry of a function, or of something that holds one: the entry around it, passing over
 * plain blocks. Both are offsets in the unit, and 0 stands for its top level.
 */
u64 nesting_parent(const struct unit *unit, u64 entry);
