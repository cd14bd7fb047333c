/*
 * An open perf.data in any form: what is known about it before its first sample. For a pipe that is
 * what its leading records say. It is immutable once open, but for `events` (see there) and
 * `build_ids`, which a pipe may add to. Records come through formats/perfdata/reader.h.
 */
#pragma once

#include <time.h>

#include "base/arch.h"
#include "base/buffer.h"
#include "base/interner.h"
#include "base/log.h"
#include "formats/perfdata/sideband.h"

struct recording_options {
	const struct log *log;
	const char *scratch_directory; /* for what does not fit in memory; may be NULL */
	bool force;		       /* read a file that belongs to another user */
	bool may_map;	   /* faster, but the caller must ask shrinkage_check() at the end */
	struct feed *feed; /* read this; the path is then only a name for messages */
};

enum recording_form {
	RECORDING_FILE,
	RECORDING_PIPE, /* whether it comes through one or was saved */
	RECORDING_DIRECTORY,
};

enum producer {
	PRODUCER_PERF,
	PRODUCER_SIMPLEPERF,
	PRODUCER_HIPERF,
};

/* One file's records. */
struct recording_part {
	const char *path;
	int fd;
	u64 start, end; /* `end` is UINT64_MAX where the header gives none */
};

/* perf gives times from here on to the waits that it adds at the end of a recording. */
#define FIRST_ARTIFICIAL_TIME UINT64_C(0xffffffff00000000)

/* The features that steer our work. What the recording does not say is NULL or zero. */
struct environment {
	const char *hostname, *os_release, *perf_version, *arch_name, *cpuid;
	enum arch arch;
	u32 cpus_available;
	u64 first_sample_time, last_sample_time;
	/* One moment, by the wall clock and by the samples' clock. */
	bool has_clock_data;
	u32 clockid;
	u64 wall_clock_ns, sample_clock_ns;
};

struct path_build_ids {
	struct build_id ids[2]; /* the host's, and a guest's */
};

struct recording {
	const char *path; /* for messages; "-" for standard input */
	struct recording_options options;
	enum recording_form form;
	enum producer producer;
	bool swap;
	bool seekable;		  /* else its records can be read only once */
	bool unfinished;	  /* killed or cut: features may be missing */
	struct timespec modified; /* the file's mtime; for a real pipe, when it was opened */
	u32 owner;		  /* the file's uid */
	VECTOR(struct recording_part) parts; /* the first holds the header */

	struct events events;
	struct environment environment;
	struct bytes features[FEATURE_COUNT]; /* raw; `data` is NULL if absent */

	/* The build ID table; see recording_build_id(). */
	VECTOR(struct build_id_record) build_ids;
	struct interner build_id_paths;
	VECTOR(struct path_build_ids) build_id_by_path;

	/* The kallsyms text that older versions of simpleperf store in a record. */
	struct bytes embedded_kallsyms;

	/* By its features, or in a pipe by a leading RECORD_AUXTRACE_INFO. */
	bool has_auxtrace;

	struct buffer lookahead; /* what opening consumed of a real pipe */
	u64 defined_up_to;	 /* records before this offset have had their say in the above */
	struct arena arena;
};

/* `path` is a file, a directory, a FIFO or "-". */
MUST_CHECK struct error *recording_open(const char *path, const struct recording_options *options,
					struct recording **recording);
void recording_close(struct recording *recording);

/* Copies a real pipe to a temporary file, for work that takes two passes. Call before reading. */
MUST_CHECK struct error *recording_make_seekable(struct recording *recording);

/* Waits for the next bytes of a real pipe or a feed. Gives none at its end. */
MUST_CHECK struct error *recording_read_pipe(struct recording *recording, void *data, size_t size,
					     size_t *got);

MUST_CHECK struct error *recording_add_build_id(struct recording *recording,
						struct build_id_record entry);

/* The table's ID for a path, or NULL. Valid until the next record is read. */
const struct build_id *recording_build_id(const struct recording *recording, const char *path,
					  bool guest);

static inline bool recording_has_feature(const struct recording *recording, enum feature feature)
{
	return recording->features[feature].data;
}

static inline struct cursor recording_feature(const struct recording *recording,
					      enum feature feature)
{
	return cursor_over(recording->features[feature], recording->swap);
}

size_t recording_unknown_features(const struct recording *recording);

/* A string in a feature: a u32 length, then that many bytes with a NUL among them. */
const char *feature_string(struct cursor *cursor);

/* The words of the command that made the recording, as far as they are intact. */
struct recorded_command {
	struct cursor cursor;
	size_t left; /* at most */
};

struct recorded_command recording_command(const struct recording *recording);

/* NULL after the last. */
const char *recorded_command_next(struct recorded_command *command);
