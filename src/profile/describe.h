/* The part of a snapshot that copies what the builder has borrowed into the small tables. */
#pragma once

#include "profile/builder.h"

/*
 * The arrays hold the builder's numbers, in the order of the rows to be. Needs the builder's lock.
 */
MUST_CHECK struct error *describe_rows(const struct profile_builder *builder, const u32 *labels,
				       size_t labels_count, const u32 *locations,
				       size_t location_count, struct profile *profile);

/* Replaces any string by the profile's printable copy. NULL stays NULL. */
MUST_CHECK struct error *profile_keep_string(struct profile *profile, const char **string);
