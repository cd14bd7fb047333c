/* The records of one part of a recording, as they are stored. One thread at a time. */
#pragma once

#include "formats/perfdata/expander.h"
#include "formats/perfdata/recording.h"

struct stream_options {
	bool quiet;
	bool show_compressed;
	bool no_expansion;
	/* The pass that opens the recording: it leaves a real pipe's bytes to be read again. */
	bool opening;
};

/* Must not move once initialized. */
struct stream {
	struct recording *recording;
	const struct recording_part *part;
	struct stream_options options;
	struct chunk_pool pool;
	struct window window;
	u64 fill_offset;  /* in the file, of window.end; may be moved before the first record */
	int interruption; /* unless -1, a descriptor that ends the wait for a pipe */
	struct expander expander;
	bool expanding; /* the last record came from the expander, and more may */
	bool ended;
	u64 cut_at;	      /* where the records broke off; else 0 */
	struct error *damage; /* the first; held back until the end */
};

void stream_init(struct stream *stream, struct recording *recording, size_t part,
		 struct stream_options options);
void stream_deinit(struct stream *stream);

void stream_warn_unfinished(struct stream *stream, u64 offset);

/* Whether a whole record is in view, so that taking it will hardly read. */
static inline bool stream_has_record(const struct stream *stream)
{
	const struct window *window =
		stream->expanding ? &stream->expander.window : &stream->window;
	struct record record;

	if (window_size(window) < RECORD_HEADER_SIZE)
		return false;
	record_read_header(&record, window->at, stream->recording->swap);
	return record.size <= window_size(window);
}

MUST_CHECK struct error *stream_next_in_general(struct stream *stream, struct record *record);

/* As record_source.next. Inline for nearly all cases: a sample that is whole in view. */
MUST_CHECK static inline struct error *stream_next(struct stream *stream, struct record *record)
{
	struct window *window = stream->expanding ? &stream->expander.window : &stream->window;
	size_t available = window_size(window);

	if (unlikely(available < RECORD_HEADER_SIZE))
		return stream_next_in_general(stream, record);
	record_read_header(record, window->at, stream->recording->swap);
	if (unlikely(record->type != RECORD_SAMPLE || record->size < RECORD_HEADER_SIZE ||
		     record->size > available))
		return stream_next_in_general(stream, record);
	record->chunk = window->chunk;
	record->offset =
		stream->expanding ? stream->expander.offset : stream->fill_offset - available;
	record_identify(record, &stream->recording->events);
	prefetch_records_after(record->data, record->size);
	window->at += record->size;
	return NULL;
}
