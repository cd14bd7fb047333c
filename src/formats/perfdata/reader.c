/*
 * Waiting records are released up to the lowest horizon, and the part that has it is read further.
 */
#include "formats/perfdata/reader.h"

#include "formats/perfdata/part_reader.h"

/* A slice takes more samples from few runs than from many, but from none fewer than this. */
#define LEAST_SAMPLES_PER_RUN ((size_t)8)
#define FEW_SAMPLES ((size_t)8)

struct reader {
	struct record_source source;
	bool ordered;
	/* Each run holds its block. */
	run_heap waiting;
	run_heap unordered; /* at most one, which goes before all that wait */
	u64 arrivals;
	struct block *spent; /* holds the record that the caller has now */
	struct error *failure;
	bool has_samples; /* or trace data */

	/* The part with the lowest horizon; NULL when all have ended. */
	struct part_reader *lagging;
	u64 horizon;
	atomic_size_t part_to_index;
	size_t part_to_check;
	size_t part_count;
	struct part_reader parts[];
};

static struct reader *reader_of(const struct record_source *source)
{
	return container_of(source, struct reader, source);
}

static void choose_lagging_part(struct reader *reader)
{
	reader->lagging = NULL;
	for (struct part_reader *part = reader->parts; part < reader->parts + reader->part_count;
	     part++) {
		/* Parts that are read as stored have no horizon, and take their turns in order. */
		if (!part->ended && (!reader->lagging ||
				     (reader->ordered && part->horizon < reader->lagging->horizon)))
			reader->lagging = part;
	}
	reader->horizon =
		reader->lagging && reader->ordered ? reader->lagging->horizon : UINT64_MAX;
}

/* Reads until something can be released, or up to a record that must not wait. */
static struct error *read_on(struct reader *reader, struct part_reader *part)
{
	for (u64 horizon = part->horizon; part->horizon == horizon;) {
		struct sorted_run run;

		reader->failure = error_first(reader->failure, part_reader_next(part, &run));
		if (!run.block)
			break;

		bool waits = reader->ordered && !time_is_missing(run.time);

		reader->has_samples |= run.block->has_samples;
		run.arrival = reader->arrivals++;
		TRY_ALLOC(run_heap_add(waits ? &reader->waiting : &reader->unordered, run));
		chunk_hold(&run.block->chunk);
		/* Among records of one time, the survey's horizon would never move. */
		if (!waits || (part->earliest.count && run.time <= horizon))
			break;
	}
	choose_lagging_part(reader);
	return NULL;
}

bool reader_has_released(const struct record_source *source)
{
	const struct reader *reader = reader_of(source);

	return reader->unordered.count ||
	       (reader->waiting.count && reader->waiting.items->time <= reader->horizon);
}

/* The heap whose first record is next; it is empty at the end. */
static struct error *find_next(struct reader *reader, run_heap **heap)
{
	block_release(&reader->spent);
	while (!reader_has_released(&reader->source) && reader->lagging)
		TRY(read_on(reader, reader->lagging));
	*heap = reader->unordered.count ? &reader->unordered : &reader->waiting;
	return NULL;
}

/* A cut costs only a warning, unless it has left nothing to show. */
static struct error *check_for_cuts(struct reader *reader)
{
	for (size_t i = 0; i < reader->part_count; i++) {
		const struct stream *stream = &reader->parts[i].streamed.stream;

		/* A pipe has no header that could have told of it. */
		if (stream->cut_at && !stream->options.quiet)
			stream->recording->unfinished = true;
		if (stream->cut_at && !reader->has_samples)
			return error_create(ERROR_CORRUPT,
					    "%s: cut at offset %#" PRIx64
					    ", before its first sample",
					    stream->part->path, stream->cut_at);
	}
	return NULL;
}

/* Samples mostly leave by the slice, so the next record to be read here may lie beyond some. */
static inline void prefetch_next_single(const struct sorted_run *run)
{
	const struct block_entry *entry = run->at + 1;

	prefetch_records_after(run->block->chunk.data + run->at->offset, run->at->size);
	if (run->at->samples || entry == run->end || entry->samples >= run->end - entry)
		return;
	entry += entry->samples;
	prefetch_bytes(run->block->chunk.data + entry->offset, 3 * CACHE_LINE);
	/* Right after an exec, the sequencer reads the samples too. */
	for (size_t i = 1; i <= MIN(run->at[1].samples, FEW_SAMPLES); i++)
		prefetch_line(run->block->chunk.data + run->at[i].offset);
}

static struct error *next(struct record_source *source, struct record *record)
{
	struct reader *reader = reader_of(source);
	run_heap *heap;

	record->data = NULL;
	TRY(find_next(reader, &heap));
	if (!heap->count)
		return error_first(TAKE(reader->failure), check_for_cuts(reader));

	const struct sorted_run *run = heap->items;

	block_get_record(run->block, run->at, record);
	prefetch_next_single(run);
	if (run->at + 1 == run->end)
		reader->spent = run->block;
	run_heap_advance(heap->items, &heap->count, 1);
	return NULL;
}

/*
 * Moves the runs that begin before *limit into the slice, whole. Each lowers the limit to the time
 * of its first record that the slice cannot have: one that is no sample, or one too many.
 */
static void gather_runs(run_heap *heap, size_t wanted, run_heap *slice, u64 *limit)
{
	for (size_t taken = 0; heap->count && heap->items->time < *limit; taken++) {
		const struct sorted_run run = *heap->items;
		size_t share = MAX(wanted / (taken + 2), MIN(wanted, LEAST_SAMPLES_PER_RUN));
		size_t allowed = taken < MOST_RUNS_PER_SLICE ? MIN(share, run.at->samples) : 0;

		/* Slices can be short, and then creep along the run. */
		prefetch_bytes(run.at + allowed, 6 * CACHE_LINE);
		if (run.at + allowed < run.end)
			*limit = MIN(*limit, run.at[allowed].time);
		if (run.time >= *limit)
			break;
		slice->items[slice->count++] = run;
		run_heap_advance(heap->items, &heap->count, run.end - run.at);
	}
}

/* Among short-lived processes slices are short, and a search of the whole would miss the cache. */
static size_t samples_before(const struct sorted_run *run, u64 limit)
{
	size_t candidates = MIN((size_t)(run->end - run->at), run->at->samples);
	size_t enough = FEW_SAMPLES;

	while (enough < candidates && run->at[enough].time < limit)
		enough *= 2;
	return count_at_most(&run->at->time, MIN(enough, candidates), sizeof(*run->at), limit - 1);
}

/* Cuts the gathered runs at the limit, and lets their rests wait again. */
static void cut_runs(run_heap *heap, run_heap *slice, size_t first, u64 limit)
{
	size_t kept = first;

	for (size_t i = first; i < slice->count; i++) {
		struct sorted_run run = slice->items[i], rest = run;

		rest.at = run.end = run.at + samples_before(&run, limit);
		if (rest.at < rest.end) {
			rest.time = rest.at->time;
			/* It has just left the heap, so there is room. */
			if (run_heap_add(heap, rest) && run.at < run.end)
				chunk_hold(&run.block->chunk);
		}
		if (run.at < run.end)
			slice->items[kept++] = run;
	}
	slice->count = kept;
}

struct error *reader_take_slice(struct record_source *source, size_t wanted, run_heap *slice)
{
	struct reader *reader = reader_of(source);
	size_t first = slice->count;
	run_heap *heap;

	TRY(find_next(reader, &heap));
	if (!heap->count || !heap->items->at->samples)
		return NULL;
	TRY_ALLOC(vector_reserve(slice, first + MIN(heap->count, MOST_RUNS_PER_SLICE)));

	u64 limit = heap == &reader->waiting ? add_saturating(reader->horizon, 1) : UINT64_MAX;

	gather_runs(heap, wanted, slice, &limit);
	cut_runs(heap, slice, first, limit);
	return NULL;
}

bool reader_index_ahead(struct record_source *source)
{
	struct reader *reader = reader_of(source);
	size_t part = reader->part_count > 1 ? reader->part_to_index++ % reader->part_count : 0;

	return mapped_blocks_index_ahead(&reader->parts[part].mapped);
}

static void trim_runs(const struct part_reader *part, run_heap *heap)
{
	size_t count = heap->count;

	heap->count = 0;
	for (size_t i = 0; i < count; i++) {
		struct sorted_run run = heap->items[i];

		part_reader_trim(part, &run);
		if (run.at == run.end || !run_heap_add(heap, run))
			block_release(&run.block);
	}
}

void reader_check_files(struct record_source *source)
{
	struct reader *reader = reader_of(source);
	struct part_reader *part = &reader->parts[reader->part_to_check++ % reader->part_count];

	if (likely(!part_reader_has_shrunk(part)))
		return;
	trim_runs(part, &reader->waiting);
	trim_runs(part, &reader->unordered);
	choose_lagging_part(reader);
}

static void release_runs(run_heap *heap)
{
	vector_for_each(run, heap)
		block_release(&run->block);
	vector_deinit(heap);
}

static void destroy(struct record_source *source)
{
	struct reader *reader = reader_of(source);

	block_release(&reader->spent);
	release_runs(&reader->waiting);
	release_runs(&reader->unordered);
	for (size_t i = 0; i < reader->part_count; i++)
		part_reader_deinit(&reader->parts[i]);
	error_destroy(reader->failure);
	free(reader);
}

/* Where mappings carry no time, only their place in the file orders them among the samples. */
static bool can_be_ordered(const struct recording *recording)
{
	const struct events *events = &recording->events;

	return events->list.count && events->list.items[0]->trailer_size;
}

struct error *reader_open(struct recording *recording, struct read_options options,
			  struct record_source **source)
{
	struct reader *reader =
		calloc(1, sizeof(*reader) + recording->parts.count * sizeof(*reader->parts));

	TRY_ALLOC(reader);
	if (!can_be_ordered(recording))
		options.order = READ_AS_STORED;
	reader->source = (struct record_source){ .next = next, .destroy = destroy };
	reader->ordered = options.order != READ_AS_STORED;
	reader->part_count = recording->parts.count;
	for (size_t i = 0; i < reader->part_count; i++)
		part_reader_init(&reader->parts[i], recording, i, options);
	choose_lagging_part(reader);
	*source = &reader->source;
	return NULL;
}
