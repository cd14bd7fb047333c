/* Two profiles side by side, function by function, with the largest changes first. */
#pragma once

#include "views/drawing.h"

/* A change within this many standard deviations of the sampling counts as noise. */
#define DIFF_NOISE_DEVIATIONS 3

MUST_CHECK drawing_writer diff_table;
