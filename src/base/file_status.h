/* Comparing files by what stat() says of them. */
#pragma once

#include <sys/stat.h>

#include "base/common.h"

static inline bool is_later(struct timespec a, struct timespec b)
{
	return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

static inline bool has_size_and_time(const struct stat *a, const struct stat *b)
{
	return a->st_size == b->st_size && a->st_mtim.tv_sec == b->st_mtim.tv_sec &&
	       a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

static inline bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static inline bool path_leads_to(const char *path, const struct stat *file)
{
	struct stat status;

	return stat(path, &status) == 0 && is_same_file(&status, file);
}
