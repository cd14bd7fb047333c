/* What the writer shares with the files that lay out its two forms. */
#pragma once

#include <zstd.h>

#include "base/output_file.h"
#include "formats/perfdata/writer.h"

struct writer_event {
	struct bytes attr;
	const u64 *ids;
	size_t id_count;
};

struct writer_section {
	u64 offset, size;
};

struct writer {
	struct writer_options options;
	struct output_file file;
	struct composer pending;
	u64 flushed;
	bool begun;

	VECTOR(struct writer_event) events;
	size_t events_written, attr_size;
	struct writer_section attrs, data;
	struct bytes features[FEATURE_COUNT];
	VECTOR(struct writer_section) auxtrace_index;

	ZSTD_CCtx *compressor;
	struct buffer piece; /* waiting to be compressed */
	u64 before_compression, after_compression;
	struct arena arena;
};

static inline u64 writer_position(const struct writer *writer)
{
	return writer->flushed + writer->pending.out.size;
}

static inline void compose_ids(struct composer *out, const struct writer_event *event)
{
	for (size_t i = 0; i < event->id_count; i++)
		compose_u64(out, event->ids[i]);
}

/* Adds to `pending`, or for a large piece writes both out. */
MUST_CHECK struct error *writer_append(struct writer *writer, struct bytes bytes);
MUST_CHECK struct error *writer_flush_pending(struct writer *writer);

MUST_CHECK struct error *writer_pipe_begin(struct writer *writer);
void writer_pipe_send_event(struct writer *writer, const struct writer_event *event);
MUST_CHECK struct error *writer_pipe_send_feature(struct writer *writer, enum feature feature);

MUST_CHECK struct error *writer_file_begin(struct writer *writer);
MUST_CHECK struct error *writer_file_finish(struct writer *writer);
