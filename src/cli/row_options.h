/* The options that shape the rows of both `report` and `top`. */
#pragma once

#include "cli/options.h"

/* A group over a struct report_options. */
extern const struct cli_option row_options[];

/* Its field is the whole struct. */
MUST_CHECK cli_setter set_percent_limit;
