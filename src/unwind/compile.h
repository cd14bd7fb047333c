/* Chooses where the rule for an address comes from: a trampoline, tables, or the code itself. */
#pragma once

#include "unwind/code.h"

/* Fills in a zeroed rule from the best source there is. */
void compile_rule(struct code_address *here, struct rule *rule);
