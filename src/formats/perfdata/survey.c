#include "formats/perfdata/survey.h"

#include <sys/stat.h>

#include "formats/perfdata/stream.h"

/* A larger file may not fit in the page cache, and would come from the disk twice. */
#define LARGEST_CHEAP_PART (2 * GIB)

static bool is_costly(const struct stream *stream)
{
	struct stat status;

	return stream->expander.zstd ||
	       (fstat(stream->part->fd, &status) == 0 && (u64)status.st_size > LARGEST_CHEAP_PART);
}

static struct error *find_block_minima(struct stream *stream, survey *earliest)
{
	bool has_rounds = false;

	for (u64 position = 0;;) {
		struct record record;

		/* The second pass meets the same damage, and reports it. */
		error_destroy(stream_next(stream, &record));
		if (!record.data)
			return NULL;
		while (earliest->count <= position / SURVEY_BLOCK_SIZE)
			TRY_ALLOC(vector_push(earliest, UINT64_MAX));
		position += record.size;

		if (!record_is_untimed(&record)) {
			*vector_last(earliest) = MIN(*vector_last(earliest), record.time);
		} else if (record.type == RECORD_FINISHED_ROUND && !has_rounds) {
			has_rounds = true;
			if (stream->recording->parts.count == 1 && is_costly(stream)) {
				earliest->count = 0;
				return NULL;
			}
		} else if (record.event && record.type != RECORD_SAMPLE && !has_rounds) {
			/* It describes how things stood at the start, wherever it was written. */
			*vector_last(earliest) = 0;
		}
	}
}

struct error *survey_take(struct recording *recording, size_t part, survey *earliest)
{
	CLEANUP(stream_deinit) struct stream stream;

	stream_init(&stream, recording, part, (struct stream_options){ .quiet = true });
	TRY(find_block_minima(&stream, earliest));
	for (size_t i = earliest->count; i > 1; i--)
		earliest->items[i - 2] = MIN(earliest->items[i - 2], earliest->items[i - 1]);
	return NULL;
}
