/* Locations and name ranges as text, in the forms that a draft points to. */
#pragma once

#include "views/script/printer.h"

/* A style is some of NAME_FIELDS and one of these. */
#define STYLE_ONE_LINE BIT(0)
#define STYLE_CALL_CHAIN BIT(1)

/* Both give NULL when memory runs out. This one keeps what it gives, for later frames. */
struct rendering *find_or_render(struct printer *printer, const struct frame *frame, u64 style);

/* For the range that the location stands for. */
struct range_rendering *render_range(struct printer *printer, const struct location *location,
				     u64 style);
