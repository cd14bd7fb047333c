/*
 * Writes a perf.data file or pipe that old and new readers accept. One thread at a time.
 *
 *	writer_open, writer_add_event..., writer_set_feature...,
 *	writer_begin, writer_write..., writer_set_feature..., writer_finish
 *
 * Records and features are bytes in the writer's byte order; formats/perfdata/compose.h builds
 * them.
 */
#pragma once

#include "formats/perfdata/compose.h"

struct writer_options {
	/* The pipe form. It is also what "-" and anything else that cannot seek gets. */
	bool pipe;
	bool swap;
	/* Written in place, and readable after each flush. Otherwise it appears when finished. */
	bool grows;
	/*
	 * Records alone, with no header or features: a data.N of a recording that is a directory.
	 */
	bool bare;
	int compression_level; /* zstd's; 0 for none */
};

struct writer;

/* A new file is readable by its owner alone. */
MUST_CHECK struct error *writer_open(const char *path, struct writer_options options,
				     struct writer **writer);

/* Unless finished, a file that grows keeps what was flushed and any other is discarded. */
void writer_close(struct writer *writer);

/* The most that a pipe can carry of one feature. */
#define PIPE_FEATURE_LIMIT ((RECORD_MAX_SIZE & ~7) - RECORD_HEADER_SIZE - sizeof(u64))

bool writer_is_pipe(const struct writer *writer);

/* Copies the event's raw_attr and IDs. The attr is written in the smallest size that holds it. */
MUST_CHECK struct error *writer_add_event(struct writer *writer, const struct event *event);

/*
 * Copies a feature's contents, in place of any earlier ones. A file holds the last contents. A pipe
 * carries each feature when it is set, or at its beginning; there FEATURE_BUILD_ID and
 * FEATURE_TRACING_DATA become the records that stand for them, and any other feature that is too
 * large for a record is left out. The writer makes FEATURE_COMPRESSED itself.
 */
MUST_CHECK struct error *writer_set_feature(struct writer *writer, enum feature feature,
					    struct bytes contents);

/* The same from a composer, which it checks and empties. */
MUST_CHECK struct error *writer_take_feature(struct writer *writer, enum feature feature,
					     struct composer *contents);

/* Writes what comes before the records. */
MUST_CHECK struct error *writer_begin(struct writer *writer);

/*
 * Appends records, compressed if the options say so. A record may be split between calls, as at the
 * end of a ring buffer, if nothing else is called in between.
 */
MUST_CHECK struct error *writer_write(struct writer *writer, struct bytes records);

/* The same, but never compressed: for the records of a tool. */
MUST_CHECK struct error *writer_write_plain(struct writer *writer, struct bytes records);

/* writer_write_plain() from a composer, which it checks and empties. */
MUST_CHECK struct error *writer_take_records(struct writer *writer, struct composer *records);

/* writer_write_plain() from a part of another file, without passing through memory. */
MUST_CHECK struct error *writer_copy_records(struct writer *writer, int fd, const char *path,
					     u64 offset, u64 size);

/* Takes back all records, which were plain ones. Only a regular file can. */
bool writer_can_discard_records(const struct writer *writer);
MUST_CHECK struct error *writer_discard_records(struct writer *writer);

MUST_CHECK struct error *writer_write_round(struct writer *writer);

/* A RECORD_AUXTRACE, noted in FEATURE_AUXTRACE. Its payload follows by writer_write_plain(). */
MUST_CHECK struct error *writer_write_auxtrace(struct writer *writer, struct bytes record);

/* Hands all that was appended to the operating system. */
MUST_CHECK struct error *writer_flush(struct writer *writer);

MUST_CHECK struct error *writer_finish(struct writer *writer);

/*
 * For a file on a full disk: drops all from `offset` on, so that writer_finish() may find room. The
 * offset is a total after a round or a flush, and no more records may follow.
 */
MUST_CHECK struct error *writer_cut_back(struct writer *writer, u64 offset);

struct writer_totals {
	u64 written; /* the size of the output, counting what is not flushed yet */
	u64 before_compression, after_compression;
};

struct writer_totals writer_totals(const struct writer *writer);
