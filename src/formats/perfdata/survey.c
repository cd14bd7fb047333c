#include "formats/perfdata/survey.h"

#include <sys/stat.h>

#include "base/parallel.h"
#include "formats/perfdata/stream.h"

/* Pages are given back now and then, along with those that slower threads have mapped since. */
#define DROP_INTERVAL (8 * CHUNK_DROP_SIZE)
#define DROP_REACH (16 * DROP_INTERVAL)

/* What some consecutive records show. */
struct findings {
	u64 first_step;
	survey minima; /* from that step on */
	bool has_rounds;
	/*
	 * Before any round, a kernel record without a time describes how things stood at the start,
	 * wherever it was written. This many steps hold such records.
	 */
	u64 steps_of_prologue;
};

struct segment_findings {
	struct findings findings;
	struct segment_walk walk;
};

/* Segments that are walked side by side. */
struct wave {
	struct mapped_part *mapped;
	size_t first, count;
	struct segment_findings *segments;
};

static inline bool reach_step(struct findings *findings, u64 step)
{
	while (unlikely(findings->first_step + findings->minima.count <= step)) {
		if (!vector_push(&findings->minima, UINT64_MAX))
			return false;
	}
	return true;
}

static inline bool note_record(struct findings *findings, u64 position, const struct record *record,
			       u64 earliest_after)
{
	if (!reach_step(findings, position / SURVEY_STEP))
		return false;

	u64 *minimum = vector_last(&findings->minima);

	*minimum = MIN(*minimum, earliest_after);
	if (likely(!time_is_missing(record->time)))
		*minimum = MIN(*minimum, record->time);
	else if (record->type == RECORD_FINISHED_ROUND)
		findings->has_rounds = true;
	else if (record->event && record->type != RECORD_SAMPLE && !findings->has_rounds)
		findings->steps_of_prologue = position / SURVEY_STEP + 1;
	return true;
}

/* Steps over the samples after `last`, to the end of its step, and gives their earliest time. */
static u64 skip_series(struct segment_walk *walk, const struct record *last)
{
	u64 start = walk->mapped->start;
	struct sample_series series = sample_series_begin(
		walk, last, start + align_up(last->offset - start + 1, SURVEY_STEP));
	/* One too low, so that a missing time wraps around. */
	u64 minimum = UINT64_MAX - 1;

	for (const u8 *sample; (sample = sample_series_next(&series));) {
		u64 time = load_u64(sample + series.event->time_offset, false) - 1;

		minimum = MIN(minimum, time);
	}
	sample_series_end(&series, walk);
	return minimum + 1;
}

static struct error *append_findings(struct findings *total, const struct findings *later)
{
	for (size_t i = 0; i < later->minima.count; i++) {
		TRY_ALLOC(reach_step(total, later->first_step + i));
		*vector_last(&total->minima) =
			MIN(*vector_last(&total->minima), later->minima.items[i]);
	}
	if (!total->has_rounds && later->steps_of_prologue)
		total->steps_of_prologue = later->steps_of_prologue;
	total->has_rounds |= later->has_rounds;
	return NULL;
}

static struct error *walk_segment(struct wave *wave, size_t index, u64 start)
{
	struct mapped_part *mapped = wave->mapped;
	struct segment_walk walk = segment_walk_begin(mapped, wave->first + index, start);
	struct findings findings = { .first_step = (walk.start - mapped->start) / SURVEY_STEP };
	bool fits = true;

	for (struct record record; fits && segment_walk_next(&walk, &record);) {
		u64 earliest_after = skip_series(&walk, &record);

		fits = note_record(&findings, record.offset - mapped->start, &record,
				   earliest_after);
	}
	if (walk.limit % DROP_INTERVAL == 0)
		chunk_drop_range(mapped->file, walk.limit - MIN(walk.limit, DROP_REACH),
				 walk.limit);
	vector_deinit(&wave->segments[index].findings.minima);
	wave->segments[index] = (struct segment_findings){ findings, walk };
	return fits ? NULL : error_no_memory();
}

static struct error *walk_by_guess(void *wave, size_t index, UNUSED size_t thread)
{
	return walk_segment(wave, index, SEGMENT_START_UNKNOWN);
}

/* Moves *offset past the wave's records. *complete says whether all were plain. */
static struct error *survey_wave(struct wave *wave, unsigned int jobs, struct findings *total,
				 u64 *offset, bool *complete)
{
	TRY(parallel_for(wave->count, jobs, walk_by_guess, wave));
	for (size_t i = 0; i < wave->count && *complete; i++) {
		const struct segment_findings *segment = &wave->segments[i];

		if (segment->walk.start != *offset)
			TRY(walk_segment(wave, i, *offset));
		TRY(append_findings(total, &segment->findings));
		*offset = segment->walk.at;
		*complete = segment_walk_is_complete(&segment->walk);
	}
	return NULL;
}

/* All that follows may wait for the others' work, so the survey must not slow it. */
static unsigned int free_threads(struct survey_threads threads)
{
	return threads.jobs - MIN(threads.busy ? *threads.busy : 0, threads.jobs - 1);
}

/* The waves grow, since the first records often show that the rest is not to be walked. */
static struct error *survey_mapped(struct mapped_part *mapped, struct survey_threads threads,
				   bool is_large, struct findings *total, u64 *offset)
{
	struct wave wave = { .mapped = mapped, .count = threads.jobs };
	struct error *error = NULL;

	for (bool complete = true; !error && complete && wave.first < mapped->segment_count &&
				   !(is_large && total->has_rounds);) {
		wave.count = MIN(wave.count, mapped->segment_count - wave.first);
		TRY_ALLOC(wave.segments = calloc(wave.count, sizeof(*wave.segments)));
		error = survey_wave(&wave, free_threads(threads), total, offset, &complete);
		for (size_t i = 0; i < wave.count; i++)
			vector_deinit(&wave.segments[i].findings.minima);
		free(wave.segments);
		wave.first += wave.count;
		wave.count *= is_large ? 2 : 64;
	}
	return error;
}

/* Round marks can stand in for the survey only where there is one part. */
static bool rounds_must_serve(const struct findings *total, const struct stream *stream,
			      bool is_large)
{
	return total->has_rounds && stream->recording->parts.count == 1 &&
	       (is_large || stream->expander.zstd);
}

static struct error *survey_streamed(struct stream *stream, bool is_large, struct findings *total)
{
	u64 position = stream->fill_offset - stream->part->start;
	bool gives_up = rounds_must_serve(total, stream, is_large);

	while (!gives_up) {
		bool had_rounds = total->has_rounds;
		struct record record;

		/* The second pass meets the same damage, and reports it. */
		error_destroy(stream_next(stream, &record));
		if (!record.data)
			return NULL;
		TRY_ALLOC(note_record(total, position, &record, UINT64_MAX));
		position += record.size;
		gives_up = !had_rounds && rounds_must_serve(total, stream, is_large);
	}
	total->minima.count = 0;
	return NULL;
}

struct error *survey_take(struct recording *recording, size_t part, struct mapped_part *mapped,
			  struct survey_threads threads, survey *earliest)
{
	CLEANUP(stream_deinit) struct stream stream;
	struct findings total = {};
	struct stat status;
	bool is_large = recording->parts.count == 1 && fstat(mapped->fd, &status) == 0 &&
			(u64)status.st_size > LARGEST_CHEAP_PART;

	stream_init(&stream, recording, part, (struct stream_options){ .quiet = true });

	struct error *error = survey_mapped(mapped, threads, is_large, &total, &stream.fill_offset);

	if (mapped->file)
		chunk_drop_range(mapped->file, 0, mapped->end);
	if (!error)
		error = survey_streamed(&stream, is_large, &total);
	*earliest = total.minima;
	if (total.steps_of_prologue && earliest->count)
		earliest->items[total.steps_of_prologue - 1] = 0;
	for (size_t i = earliest->count; i > 1; i--)
		earliest->items[i - 2] = MIN(earliest->items[i - 2], earliest->items[i - 1]);
	return error;
}
