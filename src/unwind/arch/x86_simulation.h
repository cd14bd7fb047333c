/* The instructions of x86-64 and i386, as far as they handle the stack. */
#pragma once

#include "unwind/simulation.h"

extern const struct instruction_set x86_instructions;
/* The same, but a path ends at a call. */
extern const struct instruction_set x86_instructions_until_call;
