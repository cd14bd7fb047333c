#include "formats/perfdata/stream.h"

#include "base/file.h"
#include "formats/perfdata/definitions.h"
#include "formats/perfdata/resync.h"

/* perf's RECORD_TRACING_DATA is a bare header of at most this size; simpleperf's holds its data. */
#define TRACING_DATA_HEADER_SIZE 16

enum framing {
	FRAMED,
	NO_MORE,
	CUT_SHORT,
	GARBAGE,
};

static struct error *read_pipe(struct stream *stream, u8 *data, size_t size, size_t *got)
{
	struct buffer *lookahead = &stream->recording->lookahead;

	if (stream->fill_offset < lookahead->size) {
		*got = MIN(size, lookahead->size - stream->fill_offset);
		memcpy(data, lookahead->data + stream->fill_offset, *got);
		return NULL;
	}
	TRY(recording_read_pipe(stream->recording, data, size, got));
	if (stream->options.opening)
		buffer_append(lookahead, data, *got);
	return buffer_check(lookahead);
}

/* Reads rather than maps, since a mapped file that shrinks would kill the process. */
static struct error *read_part(struct window *window, u8 *data, size_t size, size_t *got)
{
	struct stream *stream = container_of(window, struct stream, window);

	size = MIN(size, stream->part->end - stream->fill_offset);
	if (stream->recording->seekable)
		TRY(file_read_at(stream->part->fd, "cannot read", stream->fill_offset, data, size,
				 got));
	else
		TRY(read_pipe(stream, data, size, got));
	stream->fill_offset += *got;
	return NULL;
}

void stream_init(struct stream *stream, struct recording *recording, size_t part,
		 struct stream_options options)
{
	*stream = (struct stream){
		.recording = recording,
		.part = &recording->parts.items[part],
		.options = options,
		.pool.scratch_directory = recording->options.scratch_directory,
		.window = { .fill = read_part, .pool = &stream->pool },
		.fill_offset = recording->parts.items[part].start,
	};
	expander_init(&stream->expander, &stream->pool);
}

void stream_deinit(struct stream *stream)
{
	expander_deinit(&stream->expander);
	window_deinit(&stream->window);
	chunk_pool_deinit(&stream->pool);
	error_destroy(TAKE(stream->damage));
}

static u64 current_offset(const struct stream *stream)
{
	return stream->expanding ? stream->expander.offset :
				   stream->fill_offset - window_size(&stream->window);
}

/* The bytes after a record that its header does not count. */
static u64 payload_size(const struct record *record)
{
	struct cursor cursor = record_body(record);

	if (record->type == RECORD_AUXTRACE)
		return cursor_u64(&cursor);
	if (record->type == RECORD_TRACING_DATA && record->size <= TRACING_DATA_HEADER_SIZE)
		return cursor_u32(&cursor);
	return 0;
}

static bool is_likely_type(u32 type)
{
	return type && type <= UINT8_MAX;
}

/* A type that we do not know is believed if it is a likely one, or if such a record follows. */
static bool is_believable(const struct window *window, const struct record *record)
{
	struct record next;

	if (is_likely_type(record->type))
		return true;
	if (window_size(window) < (size_t)record->size + RECORD_HEADER_SIZE)
		return window_size(window) == record->size;
	record_read_header(&next, window->at + record->size, record->swap);
	return resync_header_is_sound(&next) || is_likely_type(next.type) ||
	       next.type == record->type;
}

static struct error *frame(struct window *window, bool swap, struct record *record,
			   enum framing *outcome)
{
	TRY(window_want(window, RECORD_HEADER_SIZE));
	*outcome = window_size(window) ? CUT_SHORT : NO_MORE;
	if (window_size(window) < RECORD_HEADER_SIZE)
		return NULL;
	record_read_header(record, window->at, swap);

	bool sound = resync_header_is_sound(record);

	TRY(window_want(window, record->size + (sound ? 0 : RECORD_HEADER_SIZE)));
	if (!sound && (record->size < RECORD_HEADER_SIZE || !is_believable(window, record))) {
		*outcome = GARBAGE;
		return NULL;
	}
	if (window_size(window) < record->size)
		return NULL;
	record->data = window->at;

	u64 payload = payload_size(record);

	if (payload > INT32_MAX) {
		*outcome = GARBAGE;
		return NULL;
	}
	TRY(window_want(window, record->size + payload));
	if (window_size(window) >= record->size + payload) {
		record->data = window->at;
		record->chunk = window->chunk;
		record->payload_size = payload;
		*outcome = FRAMED;
	}
	return NULL;
}

static void warn_unfinished(const struct stream *stream, u64 offset)
{
	if (!stream->options.quiet)
		log_warning(stream->recording->options.log,
			    "%s: the records break off at offset %#" PRIx64
			    "; all before it are used",
			    stream->part->path, offset);
}

/*
 * What may follow the last record of a part without a stated end: zeros that a file system left
 * after a crash, or the recorder's closing words if its stderr went into the same pipe.
 */
static bool is_filler(u8 byte)
{
	return !byte || byte == '\n' || (byte >= ' ' && byte <= '~');
}

/* Moves on to the next run of sound records, or to the end. */
static struct error *skip_damage(struct stream *stream)
{
	const struct recording *recording = stream->recording;
	struct window *window = &stream->window;
	u64 start = current_offset(stream);
	bool only_filler = true, more = true;

	do {
		only_filler &= is_filler(*window->at++);
		if (more && window_size(window) < RESYNC_LOOKAHEAD) {
			TRY(window_want(window, 2 * RESYNC_LOOKAHEAD));
			more = window_size(window) >= 2 * RESYNC_LOOKAHEAD;
		}
	} while (window_size(window) &&
		 !resync_finds_records((struct bytes){ window->at, window_size(window) },
				       &recording->events, recording->swap));

	if (only_filler && !window_size(window) && stream->part->end == UINT64_MAX)
		warn_unfinished(stream, start);
	else if (!stream->damage)
		stream->damage = error_create(ERROR_CORRUPT,
					      "damaged at offset %#" PRIx64 ": %" PRIu64
					      " bytes hold no records and were skipped",
					      start, current_offset(stream) - start);
	return NULL;
}

static void reach_end(struct stream *stream, enum framing outcome)
{
	bool promised_more =
		stream->part->end != UINT64_MAX && stream->fill_offset < stream->part->end;

	if (outcome == CUT_SHORT || promised_more || window_size(&stream->expander.window))
		warn_unfinished(stream, current_offset(stream));
	stream->ended = true;
}

/* Takes one step; `found` says whether that gave a record. */
static struct error *step(struct stream *stream, struct record *record, bool *found)
{
	struct window *window = stream->expanding ? &stream->expander.window : &stream->window;
	enum framing outcome;

	TRY(frame(window, stream->recording->swap, record, &outcome));
	record->offset = current_offset(stream);
	*found = outcome == FRAMED;
	if (*found) {
		window->at += record->size + record->payload_size;
	} else if (stream->expanding) {
		if (outcome == GARBAGE)
			return error_create(ERROR_CORRUPT,
					    "the compressed record at offset %#" PRIx64
					    " holds something other than records",
					    record->offset);
		stream->expanding = false;
	} else if (outcome == GARBAGE ||
		   (outcome == CUT_SHORT && stream->fill_offset == stream->part->end)) {
		return skip_damage(stream);
	} else {
		reach_end(stream, outcome);
	}
	return NULL;
}

static struct error *next_record(struct stream *stream, struct record *record, bool *found)
{
	TRY(step(stream, record, found));
	if (!*found)
		return NULL;
	record_identify(record, &stream->recording->events);
	if (stream->expanding)
		return NULL;
	if (record->type == RECORD_COMPRESSED || record->type == RECORD_COMPRESSED2) {
		if (stream->options.no_expansion)
			return NULL;
		TRY(expander_feed(&stream->expander, record));
		stream->expanding = true;
		*found = stream->options.show_compressed;
	} else if (!stream->options.opening && record->offset >= stream->recording->defined_up_to) {
		TRY(definitions_apply_late(stream->recording, record));
	}
	return NULL;
}

struct error *stream_next_in_general(struct stream *stream, struct record *record)
{
	while (!stream->ended) {
		bool found = false;
		struct error *error = next_record(stream, record, &found);

		if (error) {
			stream->damage = error_first(stream->damage, error);
			stream->ended = true;
		} else if (found) {
			return NULL;
		}
	}
	stream->expanding = false;
	stream->window.at = stream->window.end;
	*record = (struct record){};
	return error_wrap(TAKE(stream->damage), "%s", stream->part->path);
}
