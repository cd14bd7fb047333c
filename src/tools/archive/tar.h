/* Compressed tar files through libarchive, which is loaded on first use. One thread at a time. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"
#include "base/log.h"

struct tar;

/* Whether a name ends in none of .gz, .xz, .zst and .tar. */
bool tar_is_bzip2(const char *name);

/* Writes to `fd`, compressed as the end of `name` says, and shows its progress in the log. */
MUST_CHECK struct error *tar_create(int fd, const char *name, const struct log *log,
				    struct tar **tar);
MUST_CHECK struct error *tar_add_file(struct tar *tar, const char *member, int fd,
				      const char *path);
MUST_CHECK struct error *tar_add_link(struct tar *tar, const char *member, const char *target);
MUST_CHECK struct error *tar_finish(struct tar *tar);

/* Untrusted, and valid until the next member. */
struct tar_member {
	const char *name; /* NULL at the end */
	const char *target;
	mode_t type; /* S_IFREG and so on; 0 for a hard link */
	struct timespec modified;
};

MUST_CHECK struct error *tar_open(int fd, const char *name, struct tar **tar);
MUST_CHECK struct error *tar_next(struct tar *tar, struct tar_member *member);

/* Writes the present member's contents to `fd`. */
MUST_CHECK struct error *tar_extract(struct tar *tar, int fd, const char *path);

/* Takes the variable's address, so that it can serve as a cleanup. The descriptor stays open. */
void tar_close(struct tar **tar);
