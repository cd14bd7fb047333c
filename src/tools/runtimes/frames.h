/* What the runtimes' frames mean to someone who thinks in the program's own language. */
#pragma once

#include "base/buffer.h"

/* Whether a function only runs the program's code. `name` may be NULL. */
bool runtime_frame_is_interpreter(const char *path, const char *name);

/* Appends the name of generated code without what tells the tiers of its method apart. */
void runtime_name_without_tier(const char *name, struct buffer *out);
