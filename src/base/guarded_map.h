/*
 * Mappings of files that may shrink (shrinkage.h). Reading a page that is gone raises SIGBUS, so
 * they need a handler, which puts zeros there and notes the file. Signals belong to the program,
 * and we may be a guest in it: nothing is mapped until it allows that, and every other SIGBUS goes
 * to whatever handled the signal before. Most readers want file_image.h, which works either way.
 *
 * Any thread may call.
 */
#pragma once

#include "base/common.h"

/* Installs the handler, for good. */
void guarded_map_allow(void);

/* The first `size` bytes, at least one. NULL if that fails or is not allowed. */
MUST_CHECK void *guarded_map_open(int fd, size_t size, const char *path);
void guarded_map_close(const void *data);
