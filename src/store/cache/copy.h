/* What one copy of an object is, and is good for. For the files that implement the cache. */
#pragma once

#include "store/cache/cache.h"
#include "store/fingerprint.h"

/* What a copy of an object is good for. A greater sum is a fuller copy. */
enum fullness {
	HAS_ID = 1 << 0,
	HAS_MINI_DEBUG_INFO = 1 << 1,
	HAS_SYMBOLS = 1 << 2,
	HAS_DWARF = 1 << 3,
	HAS_CODE = 1 << 4,
};

#define FULLNESS_OF_NAMES (HAS_CODE - 1)

/* A file that is being added, or one that the cache holds. All zeros is none. */
struct copy {
	struct elf_file *elf; /* NULL under a local ID */
	struct stat status;
	unsigned int fullness; /* 0 if it is missing, wrong or damaged */
	struct fingerprint print;
};

/* Fails unless the file has the build ID. A hash is not checked, as that reads all of it. */
MUST_CHECK struct error *copy_examine(const struct build_id *id, int fd, const char *path,
				      struct copy *copy);
void copy_deinit(struct copy *copy);

/* Fails if the ID is a hash, and not this file's. */
MUST_CHECK struct error *copy_check_hash(const struct build_id *id, int fd, const char *path);

/*
 * Writes an ELF file to `to`, with holes for its large sections of data, which neither naming,
 * unwinding nor disassembling reads. All offsets stay as they are. Says whether it left any.
 */
MUST_CHECK struct error *copy_without_data(const struct copy *copy, int fd, int to,
					   const char *to_path, bool *has_holes);
