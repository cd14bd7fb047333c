/* A flame graph as a static picture, plain or differential. The interactive one is in page/. */
#pragma once

#include "views/drawing.h"

MUST_CHECK drawing_writer flamegraph_svg;
