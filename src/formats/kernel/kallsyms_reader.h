/*
 * The lines of /proc/kallsyms, of a copy of it, or of a System.map, read as a stream: the kernel
 * formats them as they are read, so stopping early saves its time. One thread at a time.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"

#define RUNNING_KALLSYMS "/proc/kallsyms"

struct kallsyms_line {
	u64 address;
	char type; /* as nm prints it */
	struct text name;
	struct text owner; /* a module or "bpf", without brackets; empty for the core image */
};

/* All zeros is safe to deinit. */
struct kallsyms_reader {
	int fd;
	const char *path;
	char *block;
	struct text unread;
	bool at_end;
	size_t line_number;
	size_t first_bad_line; /* 0 if every line so far had the form of a symbol */
};

static inline bool kallsyms_is_code(char type)
{
	return type == 't' || type == 'T' || type == 'w' || type == 'W';
}

/* `path` is borrowed. Only one that the user named may be a pipe. */
MUST_CHECK struct error *kallsyms_reader_open(struct kallsyms_reader *reader, const char *path,
					      bool may_be_pipe);

/* For a copy in memory, which is borrowed. It needs no deinit. */
struct kallsyms_reader kallsyms_reader_over(struct bytes contents);

/* Skips lines of another form. `line` lasts until the next call; its name is empty at the end. */
MUST_CHECK struct error *kallsyms_reader_next(struct kallsyms_reader *reader,
					      struct kallsyms_line *line);

void kallsyms_reader_deinit(struct kallsyms_reader *reader);

/* The address of a symbol among the first `most_lines` of a file. False if that is not known. */
bool kallsyms_peek(const char *path, const char *name, size_t most_lines, u64 *address);
