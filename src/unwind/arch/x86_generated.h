/* What can be read from x86-64 code that a JIT compiler made. */
#pragma once

#include "unwind/code.h"

/* False where the code keeps a frame pointer, or nothing shows that it does not. */
bool x86_infer_in_generated(const struct code_address *here, struct rule *rule);
