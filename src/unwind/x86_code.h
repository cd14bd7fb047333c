/* What can be read from the code of x86-64 and i386, for the operations of a struct target. */
#pragma once

#include "unwind/site.h"

bool x86_follows_call(const struct site *site);
bool x86_direct_callee(const struct site *site, s64 *distance);
bool x86_infer(const struct site *site, struct rule *rule);
