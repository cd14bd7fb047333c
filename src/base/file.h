/* Reading and writing files, with errors that name them. */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"

/* For `AUTO_CLOSE int fd = -1;`. */
#define AUTO_CLOSE CLEANUP(file_close)
void file_close(int *fd);

/* As TAKE(), for a descriptor. */
static inline int file_take(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

/*
 * Opens a path that came from untrusted input. Anything but a regular file is refused before it is
 * opened, since opening a FIFO blocks and opening a device can act. `status` may be NULL.
 */
MUST_CHECK struct error *file_open_regular(const char *path, int *fd, struct stat *status);

/* Appends all that is left in `fd`, at most `limit` bytes. Works on /proc files and pipes. */
MUST_CHECK struct error *file_read_rest(int fd, const char *path, u64 limit,
					struct buffer *contents);

/* file_open_regular() and file_read_rest() in one. */
MUST_CHECK struct error *file_read(const char *path, u64 limit, struct buffer *contents);

/* Reads `size` bytes, or fewer where the file ends. */
MUST_CHECK struct error *file_read_at(int fd, const char *path, u64 offset, void *data, size_t size,
				      size_t *got);

MUST_CHECK struct error *file_write(int fd, const char *path, const void *data, size_t size);

/* Appends `size` bytes of `from`, whose position is left alone. Fails if it ends before. */
MUST_CHECK struct error *file_copy(int from, const char *from_path, u64 offset, u64 size, int to,
				   const char *to_path);

/* A nameless file in `directory`, or in /var/tmp if that is NULL. */
MUST_CHECK struct error *file_create_scratch(const char *directory, int *fd);

/* Like mkdir -p. */
MUST_CHECK struct error *file_make_directories(const char *path, mode_t mode);
