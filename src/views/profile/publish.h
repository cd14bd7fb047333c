/* Turns what the workers have counted into a profile, in its lasting order. */
#pragma once

#include "views/profile/counts.h"

/* Fills in the set's profile. The counted stacks become part of it, and are good for no more. */
MUST_CHECK struct error *publish_profile(struct counts *counts, const struct frame_set *set);
