/* perf's words for the flags of a branch; "" where there is none. */
#pragma once

#include "base/arch.h"
#include "formats/perfdata/sample.h"

const char *branch_type_name(const struct branch *branch, enum arch arch);
const char *branch_speculation_name(const struct branch *branch);
