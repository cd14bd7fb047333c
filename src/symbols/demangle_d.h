/* The names of the D language, for demangle.c. Any thread may call. */
#pragma once

#include "base/buffer.h"

bool is_d_name(const char *name);

/* As demangle(). */
bool demangle_d(const char *name, bool with_parameters, struct buffer *readable);
