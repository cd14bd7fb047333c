/*
 * One request through libdebuginfod, under a deadline of our own. The library is loaded on first
 * use, and takes the servers and its other settings from the environment. Any thread may call.
 *
 * A request cannot be interrupted: since 0.192 the library calls back only once a server has
 * answered. So each runs on a thread of its own, which is left behind when the time is up.
 */
#pragma once

#include "base/buffer.h"
#include "base/build_id.h"

#define DEBUGINFOD_LIBRARY "libdebuginfod.so.1"

enum download_kind {
	DOWNLOAD_DEBUGINFO,  /* symbols and DWARF: a separate debug file, vmlinux or a dwz file */
	DOWNLOAD_EXECUTABLE, /* code and unwind tables */
	DOWNLOAD_SOURCE,
};

struct debuginfod_request {
	struct build_id id;
	enum download_kind kind;
	const char *source; /* for DOWNLOAD_SOURCE, the path that the DWARF gives; else "" */
};

struct debuginfod_wait {
	u64 answer_ms; /* how long the servers may stay silent */
	u64 stall_ms;  /* how long a transfer that has begun may stand still */
	/* Called on the caller's thread, about ten times a second. */
	void (*progress)(void *context, u64 more_bytes);
	void *context;
};

struct debuginfod_outcome {
	char *path; /* in the library's cache, to free; NULL if it failed */
	int errnum;
	bool timed_out;
	u64 received; /* zero for a file that the library had already */
};

/* False if the library is missing or too old. Call it before debuginfod_fetch(). */
bool debuginfod_load(void);

struct debuginfod_outcome debuginfod_fetch(const struct debuginfod_request *request,
					   const struct debuginfod_wait *wait);

/* Appends the directory into which the library downloads. */
void debuginfod_cache_directory(struct buffer *path);

/* The size of an ELF file in that directory, where an empty one stands for a miss; or -1. */
s64 debuginfod_find_cached(const struct debuginfod_request *request, struct buffer *path);

/* The seconds that the user has given the library to wait; 0 if none. */
u64 debuginfod_timeout(void);
