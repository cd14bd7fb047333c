/*
 * Where a recording's AUX data lies in its file, and what is known about each part of it.
 *
 * A RECORD_AUXTRACE holds whatever the recorder found in an AUX buffer, and a RECORD_AUX says that
 * the hardware wrote a range of that buffer, for whom and until when. A fragment is where one of
 * each meet. One thread builds the index; then any thread may read.
 */
#pragma once

#include "formats/perfdata/counter_clock.h"
#include "hwtrace/history.h"

struct fragment {
	u64 file_offset, size;
	u64 position;  /* in its buffer's stream of bytes */
	u64 moment;    /* by which all of it had happened */
	u64 reference; /* the processor's counter when it was saved; may be 0 */
	struct thread_id thread;
	u32 cpu;	     /* UINT32_MAX if not known */
	bool follows;	     /* nothing is missing between it and the fragment before */
	bool restarts;	     /* the hardware was started anew here */
	bool data_lost;	     /* after it */
	bool without_frames; /* CoreSight's */
};

typedef VECTOR(struct fragment) fragments;

/* The buffer of a CPU, or else of a thread. */
struct aux_buffer {
	u32 cpu; /* UINT32_MAX for a thread's */
	s32 tid;
	fragments fragments;
};

struct aux_index {
	fragments saved; /* by RECORD_AUXTRACE */
	VECTOR(struct aux_range) written;
	VECTOR(struct aux_buffer) buffers; /* the result: by CPU, then by thread */
};

/* Takes each RECORD_AUX and RECORD_AUXTRACE. Its `moment` is 0 if it has none. */
MUST_CHECK struct error *aux_index_add(struct aux_index *index, const struct record *record,
				       u64 moment);

struct aux_index_rules {
	const struct recording *recording;
	const struct counter_clock *clock; /* NULL unless references are readings of it */
	u64 last_moment;
	bool snapshots; /* copies of a buffer that wraps, which may overlap */
};

MUST_CHECK struct error *aux_index_finish(struct aux_index *index,
					  const struct aux_index_rules *rules);
void aux_index_deinit(struct aux_index *index);

/* Reads `size` bytes from `offset` within a fragment. */
MUST_CHECK struct error *fragment_read(const struct recording *recording,
				       const struct fragment *fragment, u64 offset, void *data,
				       size_t size);
