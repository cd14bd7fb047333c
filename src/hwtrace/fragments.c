#include "hwtrace/fragments.h"

#include "base/file.h"

/* Saved data is padded with fewer zeros than this. */
#define PADDING 8
/* Two snapshots overlap if at least this many bytes end one and begin the next. */
#define LEAST_OVERLAP 32
#define MAX_OVERLAP (64 * MIB)
#define MAX_OVERLAP_TRIES 4096

enum aux_flag {
	AUX_TRUNCATED = 1 << 0,
	AUX_OVERWRITE = 1 << 1,
	AUX_WITHOUT_FRAMES = 1 << 8,
};

struct aux_range {
	u64 buffer; /* see buffer_key() */
	u64 start, end;
	u64 moment, flags;
	struct thread_id thread;
	u32 cpu;
};

/* The ranges of one buffer that are not yet behind us. */
struct ranges {
	const struct aux_range *next, *end;
};

static struct error *add_saved(struct aux_index *index, const struct record *record, u64 moment)
{
	struct cursor body = record_body(record);
	struct fragment saved = {
		.file_offset = record->offset + record->size,
		.size = record->payload_size,
		.moment = moment,
		.thread.pid = -1,
	};

	cursor_skip(&body, sizeof(u64));
	saved.position = cursor_u64(&body);
	saved.reference = cursor_u64(&body);
	cursor_skip(&body, sizeof(u32));
	saved.thread.tid = (s32)cursor_u32(&body);
	saved.cpu = cursor_u32(&body);
	if (body.failed || saved.position + saved.size < saved.position)
		return record_malformed(record);
	TRY_ALLOC(!saved.size || vector_push(&index->saved, saved));
	return NULL;
}

static struct error *add_written(struct aux_index *index, const struct record *record, u64 moment)
{
	struct cursor body = record_body(record);
	u64 offset = cursor_u64(&body), size = cursor_u64(&body);
	struct aux_range range = { .moment = moment, .flags = cursor_u64(&body) };
	struct sample_id id;

	if (body.failed)
		return record_malformed(record);
	/* In a buffer that wraps, the offset is where the hardware stopped. */
	range.start = range.flags & AUX_OVERWRITE ? offset - MIN(size, offset) : offset;
	range.end = range.flags & AUX_OVERWRITE ? offset : add_saturating(offset, size);
	sample_id_parse(record, &id);
	range.thread = (struct thread_id){ id.pid, id.tid };
	range.cpu = id.cpu;
	TRY_ALLOC(vector_push(&index->written, range));
	return NULL;
}

struct error *aux_index_add(struct aux_index *index, const struct record *record, u64 moment)
{
	if (record->type == RECORD_AUXTRACE)
		return add_saved(index, record, moment);
	return add_written(index, record, moment);
}

static u64 buffer_key(u32 cpu, s32 tid)
{
	return cpu != UINT32_MAX ? cpu : BIT(32) | (u32)tid;
}

static u64 buffer_of(const struct fragment *saved)
{
	return buffer_key(saved->cpu, saved->thread.tid);
}

static int compare_saved(const void *left, const void *right)
{
	const struct fragment *a = left, *b = right;

	return COMPARE(buffer_of(a), buffer_of(b)) ?: COMPARE(a->file_offset, b->file_offset);
}

static int compare_ranges(const void *left, const void *right)
{
	const struct aux_range *a = left, *b = right;

	return COMPARE(a->buffer, b->buffer)	   ?:
		       COMPARE(a->start, b->start) ?:
		       COMPARE(a->end, b->end)	   ?:
						     COMPARE(a->moment, b->moment);
}

struct error *fragment_read(const struct recording *recording, const struct fragment *fragment,
			    u64 offset, void *data, size_t size)
{
	const struct recording_part *part = &recording->parts.items[0];
	size_t got;

	TRY(file_read_at(part->fd, part->path, fragment->file_offset + offset, data, size, &got));
	if (got < size)
		return error_create(ERROR_CORRUPT,
				    "%s: the trace at offset %#" PRIx64 " is cut short",
				    recording->path, fragment->file_offset);
	return NULL;
}

static size_t common_length(struct bytes earlier, struct bytes later)
{
	const u8 *at = earlier.data, *end = at + earlier.size;

	for (size_t i = 1; i < PADDING && end > at && !end[-1]; i++)
		end--;
	for (size_t i = 0; i < MAX_OVERLAP_TRIES && later.size >= LEAST_OVERLAP; i++, at++) {
		at = memmem(at, end - at, later.data, LEAST_OVERLAP);
		if (!at)
			break;
		if ((size_t)(end - at) <= later.size && memcmp(at, later.data, end - at) == 0)
			return end - at;
	}
	return 0;
}

/* Snapshots say little about their positions, so only the bytes can show that two overlap. */
static struct error *drop_overlap(const struct recording *recording, struct fragment *earlier,
				  struct fragment *later)
{
	size_t size = MIN(MIN(earlier->size, later->size + PADDING), MAX_OVERLAP);
	size_t later_size = MIN(size, later->size), common, padding = 0;
	AUTO_FREE u8 *tail = malloc(size);
	AUTO_FREE u8 *head = malloc(later_size);

	TRY_ALLOC(tail && head);
	TRY(fragment_read(recording, earlier, earlier->size - size, tail, size));
	TRY(fragment_read(recording, later, 0, head, later_size));
	common = common_length((struct bytes){ tail, size }, (struct bytes){ head, later_size });
	if (!common)
		return NULL;
	while (padding + 1 < PADDING && !tail[size - padding - 1])
		padding++;
	/* The later copy is the one kept whole, as the next is compared with it. */
	earlier->size -= common + padding;
	later->follows = true;
	return NULL;
}

static struct error *join_saved(const struct aux_index_rules *rules, struct fragment *earlier,
				struct fragment *later)
{
	u64 distance = later->position - earlier->position;

	if (later->position > earlier->position && distance <= earlier->size &&
	    earlier->size - distance < PADDING) {
		earlier->size = distance;
		later->follows = true;
		return NULL;
	}
	return rules->snapshots ? drop_overlap(rules->recording, earlier, later) : NULL;
}

static struct error *add_fragment(struct aux_buffer *buffer, const struct fragment *saved,
				  u64 start, u64 end, const struct aux_range *range)
{
	struct fragment fragment = *saved;

	fragment.file_offset += start - saved->position;
	fragment.position = start;
	fragment.size = end - start;
	fragment.follows |= start > saved->position;
	if (range) {
		fragment.moment = range->moment;
		fragment.thread = range->thread;
		fragment.cpu = range->cpu;
		fragment.restarts = start == range->start;
		fragment.data_lost = end == range->end && (range->flags & AUX_TRUNCATED);
	}
	TRY_ALLOC(vector_push(&buffer->fragments, fragment));
	return NULL;
}

/* Bytes that no RECORD_AUX speaks of are decoded too: such records get lost, or never written. */
static struct error *cut_saved(struct aux_buffer *buffer, const struct fragment *saved,
			       struct ranges *ranges)
{
	u64 at = saved->position, end = at + saved->size;

	for (; ranges->next < ranges->end && ranges->next->start < end; ranges->next++) {
		const struct aux_range *range = ranges->next;

		if (range->start == range->end && (range->flags & AUX_TRUNCATED) &&
		    buffer->fragments.count)
			vector_last(&buffer->fragments)->data_lost = true;
		if (range->end <= at || range->start == range->end)
			continue;
		if (range->start > at) {
			TRY(add_fragment(buffer, saved, at, range->start, NULL));
			vector_last(&buffer->fragments)->moment = range->moment;
			at = range->start;
		}
		TRY(add_fragment(buffer, saved, at, MIN(range->end, end), range));
		at = MIN(range->end, end);
		if (range->end > end)
			break;
	}
	if (end - at >= PADDING || (at == saved->position && at < end))
		return add_fragment(buffer, saved, at, end, NULL);
	return NULL;
}

static struct error *cut_all(struct aux_index *index)
{
	const struct aux_range *next = index->written.items;
	const struct aux_range *last = next ? next + index->written.count : NULL;
	struct ranges ranges = {};

	vector_for_each(saved, &index->saved) {
		u64 key = buffer_of(saved);

		if (saved == index->saved.items || key != buffer_of(saved - 1)) {
			TRY_ALLOC(vector_push(
				&index->buffers,
				(struct aux_buffer){ saved->cpu, saved->thread.tid, {} }));
			while (next < last && next->buffer < key)
				next++;
			ranges.next = next;
			while (next < last && next->buffer == key)
				next++;
			ranges.end = next;
		}
		TRY(cut_saved(vector_last(&index->buffers), saved, &ranges));
	}
	return NULL;
}

static u64 moment_of_saving(const struct fragment *saved, const struct aux_index_rules *rules)
{
	if (saved->moment)
		return saved->moment;
	if (rules->clock && saved->reference)
		return counter_clock_time(rules->clock, saved->reference);
	return rules->last_moment;
}

struct error *aux_index_finish(struct aux_index *index, const struct aux_index_rules *rules)
{
	bool per_cpu = index->saved.count && index->saved.items[0].cpu != UINT32_MAX;
	bool without_frames = false;

	vector_for_each(range, &index->written) {
		range->buffer = buffer_key(per_cpu ? range->cpu : UINT32_MAX, range->thread.tid);
		without_frames |= range->flags & AUX_WITHOUT_FRAMES;
	}
	vector_sort(&index->written, compare_ranges);
	vector_sort(&index->saved, compare_saved);
	vector_for_each(saved, &index->saved) {
		saved->moment = moment_of_saving(saved, rules);
		saved->without_frames = without_frames;
		if (saved > index->saved.items && buffer_of(saved) == buffer_of(saved - 1))
			TRY(join_saved(rules, saved - 1, saved));
	}
	TRY(cut_all(index));
	vector_deinit(&index->saved);
	vector_deinit(&index->written);
	return NULL;
}

void aux_index_deinit(struct aux_index *index)
{
	vector_for_each(buffer, &index->buffers)
		vector_deinit(&buffer->fragments);
	vector_deinit(&index->buffers);
	vector_deinit(&index->saved);
	vector_deinit(&index->written);
}
