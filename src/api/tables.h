/*
 * The public tables of a profile, whose names and columns stay for good. The two that grow large,
 * stacks and samples, borrow the profile's columns. The others are stored by rows, and are spelt
 * out with their strings, so that few joins are needed.
 */
#pragma once

#include "api/arrow.h"
#include "profile/profile.h"

typedef void table_filler(const struct profile *profile, struct arrow_table *table);

/* NULL if there is no table of that name. */
table_filler *table_filler_find(const char *name);
