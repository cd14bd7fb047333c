/*
 * A file's records, seen through a mapping and cut into segments that threads can walk side by
 * side. Any thread may call.
 *
 * Records carry no marker, so a walk that starts in mid-file has to guess where the segment's first
 * record is. The guess counts only once the walk over the segment before is seen to have ended
 * there.
 *
 * A walk knows only plain records. It stops at anything else (damage, a cut, a compressed record, a
 * payload), and from there on a struct stream reads the part, which can cope with all of these.
 */
#pragma once

#include "formats/perfdata/recording.h"

/* All zeros has no segments. */
struct mapped_part {
	const struct recording *recording;
	int fd;
	struct chunk *file;
	u64 start;
	_Atomic u64 end; /* falls if the file shrinks */
	size_t first_segment, segment_count;
	bool is_sparse; /* most of it is stack copies, which a walk skips */
};

/* Maps nothing unless the recording allows it, and the system has room. */
void mapped_part_init(struct mapped_part *mapped, const struct recording *recording, size_t part);
void mapped_part_deinit(struct mapped_part *mapped);

/* Looks at the file's size anew, and returns the end of what can still be read. */
u64 mapped_part_check_end(struct mapped_part *mapped);

/* A walk over the records that start in one segment. */
struct segment_walk {
	const struct mapped_part *mapped;
	u64 start, at;
	u64 limit, end; /* of the segment, and of the part */
};

#define SEGMENT_START_UNKNOWN 0

struct segment_walk segment_walk_begin(struct mapped_part *mapped, size_t segment, u64 start);

/* Whether a finished walk saw all of its segment. */
static inline bool segment_walk_is_complete(const struct segment_walk *walk)
{
	return walk->at >= walk->limit;
}

static inline bool record_is_plain(const struct record *record)
{
	return record->size >= RECORD_HEADER_SIZE &&
	       (record->type == RECORD_SAMPLE ||
		(record_type_is_likely(record->type) && !record_is_compressed(record) &&
		 record->type != RECORD_AUXTRACE && record->type != RECORD_TRACING_DATA));
}

/*
 * Nearly all records are samples like the one before, in the host's byte order. This steps over a
 * series of them with a few instructions for each.
 */
struct sample_series {
	const u8 *at;
	const u8 *limit, *end; /* they start before the first, and end by the second */
	const struct event *event;
	size_t least_size;
	size_t id_offset; /* of the word that tells their event, as far as `id_mask` covers it */
	u64 id, id_mask;
};

/* For those that follow `last`, which the walk has just given, and start before `limit`. */
struct sample_series sample_series_begin(const struct segment_walk *walk, const struct record *last,
					 u64 limit);

/* The next sample, which has a thread and a time; or NULL. */
static inline const u8 *sample_series_next(struct sample_series *series)
{
	const u8 *sample = series->at;

	if (unlikely(sample >= series->limit))
		return NULL;

	size_t size = load_u16(sample + 6, false);

	if (unlikely(load_u32(sample, false) != RECORD_SAMPLE || size < series->least_size ||
		     size > (size_t)(series->end - sample) ||
		     (load_u64(sample + series->id_offset, false) & series->id_mask) != series->id))
		return NULL;
	prefetch_records_after(sample, size);
	series->at += size;
	return sample;
}

static inline void sample_series_end(const struct sample_series *series, struct segment_walk *walk)
{
	walk->at = series->at - walk->mapped->file->data;
}

static inline bool segment_walk_next(struct segment_walk *walk, struct record *record)
{
	const struct recording *recording = walk->mapped->recording;

	if (unlikely(walk->at >= walk->limit || walk->at + RECORD_HEADER_SIZE > walk->end))
		return false;
	record_read_header(record, walk->mapped->file->data + walk->at, recording->swap);
	if (unlikely(!record_is_plain(record) || walk->at + record->size > walk->end))
		return false;
	record->chunk = walk->mapped->file;
	record->offset = walk->at;
	record_identify(record, &recording->events);
	prefetch_records_after(record->data, record->size);
	walk->at += record->size;
	return true;
}
