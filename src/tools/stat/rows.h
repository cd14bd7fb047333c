/* Lays out the table for a choice of events: its series, their cells, and the rows. */
#pragma once

#include "tools/stat/choice.h"

/* Call once the events were opened, as that settles their names and which are supported. */
MUST_CHECK struct error *stat_table_init(struct stat_table *table, const struct stat_choice *choice,
					 const struct target *target,
					 const struct stat_options *options);
