/*
 * A few lines on a profile by the wall clock: where it ran, where it waited, how far to trust it.
 */
#pragma once

#include "pipeline/tally.h"
#include "profile/profile.h"

/* The profile has call chains, and `tally` is of the run that collected it. */
MUST_CHECK struct error *synopsis_print(const struct profile *profile, const struct tally *tally,
					struct buffer *out);
