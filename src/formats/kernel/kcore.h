/*
 * Kernel memory as an ELF core: /proc/kcore, or the extract of it in a kcore_dir. The live file is
 * terabytes long and cannot be mapped, so it is read piecewise. Any thread may read an open one.
 */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#define RUNNING_KCORE "/proc/kcore"
#define KCORE_DIRECTORY "kcore_dir"

struct kcore_segment {
	u64 address, size, offset;
};

struct kcore {
	int fd;
	char *path;
	u16 machine;
	bool is_64bit, swap;
	/* In no order, and they may overlap: on arm64 the vmalloc area holds the kernel's text. */
	VECTOR(struct kcore_segment) segments;
};

MUST_CHECK struct error *kcore_open(const char *path, struct kcore **kcore);
void kcore_close(struct kcore *kcore);

/* The smallest segment that holds `address`, or NULL. */
const struct kcore_segment *kcore_segment_at(const struct kcore *kcore, u64 address);

/* Returns how many bytes it got; never more than one segment holds. */
size_t kcore_read(const struct kcore *kcore, u64 address, void *data, size_t size);

/*
 * Writes kallsyms, modules and kcore from the folder `from` (usually "/proc") into the existing
 * folder `to`. Of kcore it takes only the pages where kallsyms lists code, however far apart.
 */
MUST_CHECK struct error *kcore_copy_directory(const char *from, const char *to);
