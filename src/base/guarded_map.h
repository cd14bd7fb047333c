/*
 * Files that are mapped for reading, and that another program may truncate meanwhile, as a build
 * does to its output. Reading a page that is gone raises SIGBUS. So the first mapping installs a
 * handler, which puts zeros there (any parser must bear those) and notes the file. It passes every
 * other SIGBUS to whatever handled the signal before, since we may be a guest in another program.
 *
 * Any thread may call.
 */
#pragma once

#include "base/error.h"

/* The first `size` bytes, at least one. NULL, with errno set, on failure. */
MUST_CHECK void *guarded_map_open(int fd, size_t size, const char *path);
void guarded_map_close(const void *data);

/* How many mappings of this process have lost pages so far. */
u64 guarded_map_losses(void);

/* If there are more of those than `*known`, this names the latest and updates the number. */
MUST_CHECK struct error *guarded_map_check(u64 *known);
