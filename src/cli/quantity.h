/* Sizes and durations in options, such as 100M and 30d. */
#pragma once

#include "base/text.h"
#include "cli/options.h"

struct units;

extern const struct units byte_units; /* B, K, M and G */
extern const struct units time_units; /* s, m, h and d, as nanoseconds */

/* A number other than zero and the letter of its unit. */
bool parse_quantity(struct text text, const struct units *units, u64 *value);

cli_setter quantity_set_size; /* a u64 */
