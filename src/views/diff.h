/* Two profiles side by side, function by function, with the largest changes first. */
#pragma once

#include "views/drawing.h"

MUST_CHECK drawing_writer diff_table;
