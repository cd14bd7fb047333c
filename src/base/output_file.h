/*
 * An output that appears whole or not at all: it is written without a name, or under a hidden one,
 * and takes its place on commit. "-", devices and FIFOs are written directly.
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

MUST_CHECK struct error *output_file_open(struct output_file *file, const char *path, mode_t mode);
MUST_CHECK struct error *output_file_commit(struct output_file *file);

/* Discards the file unless it was committed. */
void output_file_deinit(struct output_file *file);

/* Fails if `output` is another name for `input`, or lies directly in that directory. */
MUST_CHECK struct error *output_file_spare_input(const char *output, const char *input);
