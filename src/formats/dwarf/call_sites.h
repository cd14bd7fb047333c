/* What optimizing compilers note of each call: where it returns to, and whom the source calls. */
#pragma once

#include "formats/dwarf/declarations.h"

/*
 * The callee of the call that returns to `address`, within the function whose entry is at
 * `function`. False if no such call is noted, or it is indirect. Any thread may call.
 */
bool call_site_find(const struct unit *unit, u64 function, u64 address, struct declaration *callee);
