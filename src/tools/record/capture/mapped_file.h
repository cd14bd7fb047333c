/* Opens the very file that a process has mapped, wherever its path leads now. Any thread. */
#pragma once

#include <sys/stat.h>

#include "formats/elf/elf_file.h"
#include "formats/perfdata/sideband.h"

#define VDSO_PATH "[vdso]"

struct mapped_file {
	int fd;
	struct stat status;
	struct elf_file *elf; /* NULL unless it is one, and its contents were asked for */
};

void mapped_file_close(struct mapped_file *file);

/* Changes when a file is replaced or written to. Never zero. */
u64 mapped_file_version(const struct stat *status);

/* A quick look at what mapped_file_open() would most likely find; 0 if there is nothing. */
u64 mapped_file_peek_version(const struct mmap_record *mapping);

/*
 * Tries the process's own view first, then that of `parent_pid` (0 for none), then ours. Whatever
 * it finds has the mapping's build ID, or else its inode, and unless `any_contents` is an ELF
 * file or a zip.
 */
MUST_CHECK bool mapped_file_open(const struct mmap_record *mapping, s32 parent_pid,
				 bool any_contents, struct mapped_file *file);

/* A handle on a process's root directory that outlasts it; -1 if it is gone or not ours to see. */
int process_open_root(s32 pid);

/* A regular file, with links and ".." confined to `root_fd`; -1 if there is none. */
int open_in_root(int root_fd, const char *path, bool follow_last_link, struct stat *status);
