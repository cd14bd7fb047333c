#include "formats/perfdata/mapped_part.h"

#include <sys/stat.h>

#include "formats/perfdata/resync.h"

#define SEGMENT_SIZE CHUNK_DROP_SIZE

u64 mapped_part_check_end(struct mapped_part *mapped)
{
	struct stat status;

	if (mapped->file && fstat(mapped->fd, &status) == 0 && (u64)status.st_size < mapped->end)
		mapped->end = status.st_size;
	return mapped->end;
}

static bool has_stack_copies(const struct recording *recording)
{
	vector_for_each(event, &recording->events.list) {
		if (event_has(*event, SAMPLE_STACK_USER))
			return true;
	}
	return false;
}

void mapped_part_init(struct mapped_part *mapped, const struct recording *recording, size_t part)
{
	const struct recording_part *bounds = &recording->parts.items[part];
	struct stat status;

	*mapped = (struct mapped_part){ recording, bounds->fd, .start = bounds->start };
	if (!recording->options.may_map || !recording->seekable || fstat(bounds->fd, &status))
		return;

	u64 end = MIN(bounds->end, (u64)status.st_size);

	if (end <= bounds->start || !(mapped->file = chunk_map_file(bounds->fd, end, bounds->path)))
		return;
	mapped->end = end;
	mapped->is_sparse = has_stack_copies(recording);
	if (mapped->is_sparse)
		chunk_expect_sparse_reads(mapped->file);
	mapped->first_segment = bounds->start / SEGMENT_SIZE;
	mapped->segment_count = (end - 1) / SEGMENT_SIZE + 1 - mapped->first_segment;
}

void mapped_part_deinit(struct mapped_part *mapped)
{
	chunk_release(TAKE(mapped->file));
}

/* Where nothing convinces, any offset will do: the guess is then found to be wrong. */
static u64 guess_start(const struct mapped_part *mapped, u64 from, u64 end)
{
	const struct recording *recording = mapped->recording;
	u64 first = mapped->start + align_up(from - mapped->start, sizeof(u64));

	for (u64 at = first; at < MIN(end, first + RECORD_MAX_SIZE); at += sizeof(u64)) {
		struct bytes rest = { mapped->file->data + at, end - at };

		if (resync_finds_records(rest, &recording->events, recording->swap))
			return at;
	}
	return end;
}

/* The CPU prefetches only from pages that are mapped, and a fault maps at least this much. */
static void page_in(const struct mapped_part *mapped, u64 from, u64 end)
{
	const size_t fault_around = 64 * KIB;

	for (u64 at = from; at < end; at += fault_around)
		(void)*(const volatile u8 *)&mapped->file->data[at];
}

struct segment_walk segment_walk_begin(struct mapped_part *mapped, size_t segment, u64 start)
{
	u64 from = (u64)(mapped->first_segment + segment) * SEGMENT_SIZE;
	u64 end = mapped_part_check_end(mapped);

	page_in(mapped, from, MIN(from + SEGMENT_SIZE, end));
	if (start == SEGMENT_START_UNKNOWN)
		start = segment ? guess_start(mapped, from, end) : mapped->start;
	return (struct segment_walk){ mapped, start, start, from + SEGMENT_SIZE, end };
}

struct sample_series sample_series_begin(const struct segment_walk *walk, const struct record *last,
					 u64 limit)
{
	const struct events *events = &walk->mapped->recording->events;
	const struct event *event = last->event;
	const u8 *file = walk->mapped->file->data;
	struct sample_series series = { .at = file + walk->at, .limit = file };

	if (last->type != RECORD_SAMPLE || last->swap || !event || !event->time_offset ||
	    !event->tid_offset || event->off_cpu)
		return series;
	series.event = event;
	series.id_offset = events->list.count > 1 ? events->list.items[0]->id_offset : 0;
	series.least_size = MAX(event->head_size, series.id_offset + sizeof(u64));
	if (last->size < series.least_size)
		return series;
	series.id_mask = series.id_offset ? UINT64_MAX : 0;
	series.id = load_u64(last->data + series.id_offset, false) & series.id_mask;
	series.limit = file + MIN(MIN(limit, walk->limit), walk->end - RECORD_HEADER_SIZE);
	series.end = file + walk->end;
	return series;
}
