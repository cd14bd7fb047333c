/* Flame graphs, plain or differential. */
#pragma once

#include "views/drawing.h"

/* An interactive page that needs no other file and no network. */
MUST_CHECK drawing_writer flamegraph_page;

MUST_CHECK drawing_writer flamegraph_svg;

/* Hue, saturation and lightness by enum function_kind, shared by the two. */
struct flame_color {
	u16 hue;
	u8 saturation, lightness;
};

extern const struct flame_color flame_colors[FUNCTION_KIND_COUNT];

/* A frame is fully red or blue when its share has changed by this much of the whole. */
#define FLAME_FULL_CHANGE 0.05
