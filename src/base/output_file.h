/*
 * An output that appears whole or not at all: it is written without a name, or under a hidden one,
 * and takes its place on commit. Streams are written directly: "-", devices, FIFOs, and open
 * descriptors such as /dev/stderr and /dev/fd/3.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* All zeros is safe to deinit. */
struct output_file {
	int fd;
	char *path;
	char *hidden_path;
	bool direct;
};

/* For a path that the user gave. It may be a stream, and symbolic links are followed and stay. */
MUST_CHECK struct error *output_file_open(struct output_file *file, const char *path, mode_t mode);

/* For a path that we chose, as in the cache. The file replaces whatever is there, a link too. */
MUST_CHECK struct error *output_file_replace(struct output_file *file, const char *path,
					     mode_t mode);

/* Makes a hard link to `fd`'s file what is committed, in place of ours. False if it cannot be. */
bool output_file_link(struct output_file *file, int fd);

MUST_CHECK struct error *output_file_commit(struct output_file *file);

/* Discards the file unless it was committed. */
void output_file_deinit(struct output_file *file);

/* The end of the path's links, whether a file is there or not. The caller frees it. */
MUST_CHECK struct error *output_file_resolve(const char *path, char **resolved);
bool output_file_is_stream(const char *path);
bool output_file_is_standard(const char *path); /* "-", /dev/stdout or the like */

/* Whether a writer that has not yet written can come back to its first byte, at offset 0. */
bool output_file_can_rewind(const struct output_file *file);

/* Fails if `output` is another name for `input`, or lies directly in that directory. */
MUST_CHECK struct error *output_file_spare_input(const char *output, const char *input);
