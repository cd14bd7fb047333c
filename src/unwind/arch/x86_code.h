/* What can be read from the code of x86-64 and i386, for the operations of a struct unwind_arch. */
#pragma once

#include "unwind/code.h"

bool x86_follows_call(const struct code_address *here);
bool x86_direct_callee(const struct code_address *here, s64 *distance);
bool x86_infer(const struct code_address *here, struct rule *rule);
