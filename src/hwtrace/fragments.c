#include "hwtrace/fragments.h"

#include "base/file.h"

/* Saved data is padded with fewer zeros than this. */
#define PADDING 8
/* Two snapshots overlap if at least this many bytes end one and begin the next. */
#define LEAST_OVERLAP 32
#define PIECE_SIZE (16 * KIB)
#define HASH_BASE UINT64_C(0x9e3779b97f4a7c15)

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
	if (body.failed)
		return record_malformed(record);
	if (saved.position + saved.size < saved.position)
		return error_create(ERROR_CORRUPT,
				    "bad record at offset %#" PRIx64
				    ": this AUXTRACE has an impossible position",
				    record->offset);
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

/* The end of one snapshot, without its padding, beside the start of the next. */
struct seam {
	const struct recording *recording;
	const struct fragment *earlier, *later;
	u64 end; /* in `earlier` */
	u8 tail[PIECE_SIZE], head[PIECE_SIZE];
};

static struct error *find_end(struct seam *seam)
{
	size_t size = MIN(seam->earlier->size, PADDING - 1);

	seam->end = seam->earlier->size;
	TRY(fragment_read(seam->recording, seam->earlier, seam->end - size, seam->tail, size));
	while (size && !seam->tail[--size])
		seam->end--;
	return NULL;
}

static struct error *read_pieces(struct seam *seam, u64 tail_at, u64 head_at, size_t size)
{
	TRY(fragment_read(seam->recording, seam->earlier, tail_at, seam->tail, size));
	return fragment_read(seam->recording, seam->later, head_at, seam->head, size);
}

/*
 * The greatest length at which the end and the start have the same polynomial hash. Both hashes
 * grow a byte at a time, so this takes one pass and no memory, however the trace repeats itself.
 */
static struct error *guess_overlap(struct seam *seam, u64 *length)
{
	u64 most = MIN(seam->end, seam->later->size);
	u64 tail_hash = 0, head_hash = 0, power = 1, longest = 0;

	for (u64 done = 0; done < most; done += PIECE_SIZE) {
		size_t size = MIN(most - done, PIECE_SIZE);

		TRY(read_pieces(seam, seam->end - done - size, done, size));
		for (size_t i = 0; i < size; i++) {
			tail_hash += seam->tail[size - 1 - i] * power;
			power *= HASH_BASE;
			head_hash = head_hash * HASH_BASE + seam->head[i];
			if (tail_hash == head_hash)
				longest = done + i + 1;
		}
	}
	*length = longest;
	return NULL;
}

/* Snapshots say little about their positions, so only the bytes can show that two overlap. */
static struct error *drop_overlap(const struct recording *recording, struct fragment *earlier,
				  struct fragment *later)
{
	struct seam seam = { recording, earlier, later };
	u64 length;

	TRY(find_end(&seam));
	TRY(guess_overlap(&seam, &length));
	if (length < LEAST_OVERLAP)
		return NULL;
	for (u64 done = 0; done < length; done += PIECE_SIZE) {
		size_t size = MIN(length - done, PIECE_SIZE);

		TRY(read_pieces(&seam, seam.end - length + done, done, size));
		if (memcmp(seam.tail, seam.head, size) != 0)
			return NULL;
	}
	/* The later copy is the one kept whole, as the next is compared with it. */
	earlier->size = seam.end - length;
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
