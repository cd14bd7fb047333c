/* The order of a table's rows, with perf's rules for ties. */
#pragma once

#include "views/report/report.h"

MUST_CHECK struct error *sort_rows(const struct report *report, struct report_table *table);
