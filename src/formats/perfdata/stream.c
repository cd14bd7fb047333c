#include "formats/perfdata/stream.h"

#include <errno.h>
#include <poll.h>

#include "base/file.h"
#include "formats/perfdata/resync.h"

enum framing {
	FRAMED,
	NO_MORE,
	CUT_SHORT,
	GARBAGE,
};

static struct error *await_pipe(const struct stream *stream)
{
	struct pollfd polled[] = { { stream->part->fd, POLLIN }, { stream->interruption, POLLIN } };

	while (poll(polled, ARRAY_SIZE(polled), -1) < 0) {
		if (errno != EINTR)
			return error_os(errno, "cannot read");
	}
	return polled[1].revents ? error_stop() : NULL;
}

static struct error *read_pipe(struct stream *stream, u8 *data, size_t size, size_t *got)
{
	struct buffer *lookahead = &stream->recording->lookahead;

	if (stream->fill_offset < lookahead->size) {
		*got = MIN(size, lookahead->size - stream->fill_offset);
		memcpy(data, lookahead->data + stream->fill_offset, *got);
		return NULL;
	}
	if (stream->interruption >= 0)
		TRY(await_pipe(stream));
	TRY(recording_read_pipe(stream->recording, data, size, got));
	if (stream->options.opening)
		buffer_append(lookahead, data, *got);
	return buffer_check(lookahead);
}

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
		.interruption = -1,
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

/* A type that we do not know is believed if it is a likely one, or if such a record follows. */
static bool is_believable(const struct window *window, const struct record *record)
{
	struct record next;

	if (record_type_is_likely(record->type))
		return true;
	if (window_size(window) < (size_t)record->size + RECORD_HEADER_SIZE)
		return window_size(window) == record->size;
	record_read_header(&next, window->at + record->size, record->swap);
	return resync_header_is_sound(&next) || record_type_is_likely(next.type) ||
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

	u64 payload = record_stated_payload_size(record);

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

void stream_warn_unfinished(struct stream *stream, u64 offset)
{
	stream->cut_at = offset;
	if (!stream->options.quiet)
		log_loss(stream->recording->options.log,
			 "%s: the records break off at offset %#" PRIx64 "; all before it are used",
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

static void note_damage(struct stream *stream, struct error *error)
{
	stream->damage = error_first(stream->damage, error_wrap(error, "%s", stream->part->path));
}

static size_t true_sample_size(const struct stream *stream)
{
	struct bytes rest = { stream->window.at, window_size(&stream->window) };

	return resync_true_sample_size(rest, &stream->recording->events, stream->recording->swap);
}

/* Moves on to the next run of sound records, or to the end. */
static struct error *skip_damage(struct stream *stream)
{
	const struct recording *recording = stream->recording;
	struct window *window = &stream->window;
	u64 start = current_offset(stream);
	size_t sample_size = true_sample_size(stream);
	bool only_filler = !sample_size, more = true;

	/* Its fields could pass for headers. */
	if (sample_size)
		window->at += sample_size - 1;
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
		stream_warn_unfinished(stream, start);
	else if (!stream->damage)
		note_damage(stream, error_create(ERROR_CORRUPT,
						 "damaged at offset %#" PRIx64 ": %" PRIu64
						 " bytes hold no records and were skipped",
						 start, current_offset(stream) - start));
	return NULL;
}

/* A record whose size is damaged can reach past the end too. */
static bool only_seems_cut(const struct stream *stream)
{
	return stream->fill_offset == stream->part->end || true_sample_size(stream);
}

static void reach_end(struct stream *stream, enum framing outcome)
{
	bool promised_more =
		stream->part->end != UINT64_MAX && stream->fill_offset < stream->part->end;

	if (stream->expander.open_block_at)
		stream_warn_unfinished(stream, stream->expander.open_block_at);
	else if (outcome == CUT_SHORT || promised_more || window_size(&stream->expander.window))
		stream_warn_unfinished(stream, current_offset(stream));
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
	} else if (outcome == GARBAGE || (outcome == CUT_SHORT && only_seems_cut(stream))) {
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
	if (record_is_compressed(record)) {
		if (stream->options.no_expansion)
			return NULL;
		TRY(expander_feed(&stream->expander, record));
		stream->expanding = true;
		*found = stream->options.show_compressed;
	}
	return NULL;
}

struct error *stream_next_in_general(struct stream *stream, struct record *record)
{
	while (!stream->ended) {
		bool found = false;
		struct error *error = next_record(stream, record, &found);

		if (error) {
			note_damage(stream, error);
			stream->ended = true;
		} else if (found) {
			return NULL;
		}
	}
	stream->expanding = false;
	stream->window.at = stream->window.end;
	*record = (struct record){};
	return TAKE(stream->damage);
}
