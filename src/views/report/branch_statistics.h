/* The closing lines of a report on branches: how their types and distances are spread. */
#pragma once

#include "views/report/report.h"

/* Prints nothing unless the recording says what type its branches are. */
void print_branch_statistics(const struct report *report, enum arch arch, struct buffer *out);
