/* perf's words for the flags of a branch; "" where there is none. */
#pragma once

#include "base/arch.h"
#include "formats/perfdata/sample.h"

#define BRANCH_TYPE_CONDITIONAL 1
#define BRANCH_TYPE_EXTENDED 15
#define BRANCH_TYPE_COUNT 16

const char *branch_type_name(const struct branch *branch, enum arch arch);
const char *branch_speculation_name(const struct branch *branch);
