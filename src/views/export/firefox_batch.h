/* Writes tracks in their order, a few at once on several threads if they are large. */
#pragma once

#include "views/export/firefox_track.h"
#include "views/merged/drawing.h"

MUST_CHECK struct error *firefox_batch_write(const struct drawing *drawing,
					     const struct firefox_track *tracks, size_t count,
					     struct json *json);
