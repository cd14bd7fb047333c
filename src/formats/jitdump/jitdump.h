/*
 * This folder reads the jit-PID.dump in which a runtime logs the code that it generates.
 *
 * A dump is a header and a run of records, in either byte order. A load holds a copy of the code,
 * with its name and address; a move gives it another address; line and unwind tables come before
 * the load that they describe. jitdump.c gathers these into pieces of code and into events in time.
 * records.h finds where records begin, also after damage. A dump is immutable once parsed.
 */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "base/vector.h"

/* One piece of generated code. Its bytes and strings lie in the image. */
struct jit_code {
	u64 offset; /* of the code in the image */
	u64 size;
	u64 address; /* where it was first loaded */
	u64 index;   /* the runtime's number for it */
	const char *name;
	struct bytes lines; /* see jit_lines_open() */
	/* An .eh_frame that would follow the code after padding, and then its index. */
	struct bytes eh_frame, eh_frame_hdr;
	bool are_tables_loaded; /* the process has them there, too */
};

static inline u64 jit_code_padded_size(const struct jit_code *code)
{
	return align_up(code->size, sizeof(u64));
}

/* From `time` on, a piece of code is at `address`. */
struct jit_event {
	u64 time;
	u64 address;
	u64 old_address; /* from which it moved; else 0 */
	u32 code;	 /* in `codes` */
	s32 pid;	 /* as the writer knows itself */
};

struct jitdump {
	struct bytes image;
	bool swap;
	bool counts_cycles; /* its times are the processor's counter, not CLOCK_MONOTONIC */
	bool is_from_v8;
	bool has_several_writers; /* forked children went on writing to it */
	u16 machine;
	u8 line_bias; /* how much too high the addresses in its line tables are */
	u64 opened;   /* the time at which the runtime began it, or its first event's */
	u64 skipped, first_damage;	 /* how many bytes are damaged, and from which offset */
	VECTOR(struct jit_code) codes;	 /* by offset */
	VECTOR(struct jit_event) events; /* by time */
};

/* Whether a path is named as runtimes name the dump that they map. */
bool jitdump_is_path(const char *path);

/* Borrows `image`. A cut record ends the dump. Damage is skipped and counted, and is no error. */
MUST_CHECK struct error *jitdump_parse(struct bytes image, struct jitdump *dump);
void jitdump_deinit(struct jitdump *dump);

/* The code from `offset` on is of this line, up to the next row's offset. */
struct jit_line {
	u64 offset;
	u32 line;
	struct bytes file; /* no NUL need follow it */
};

struct jit_lines {
	const struct jitdump *dump;
	const struct jit_code *code;
	struct cursor cursor;
	u64 left;
	struct bytes file, script;
};

struct jit_lines jit_lines_open(const struct jitdump *dump, const struct jit_code *code);
bool jit_lines_next(struct jit_lines *lines, struct jit_line *line);
