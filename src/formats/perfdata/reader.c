/*
 * Each part has a horizon: a time that none of its unread records precedes. Waiting records are
 * released up to the lowest horizon, and the part that has it is read further.
 */
#include "formats/perfdata/reader.h"

#include "formats/perfdata/run_heap.h"
#include "formats/perfdata/stream.h"
#include "formats/perfdata/survey.h"

struct part_reader {
	struct stream stream;
	u64 horizon;
	bool ended;

	bool survey_due;
	survey earliest;
	u64 position;

	/* Without a survey. Rounds overlap, so a mark vouches for the one before it. */
	u64 latest_time, latest_time_last_round;
};

struct reader {
	struct record_source source;
	struct recording *recording;
	bool ordered;
	struct run_heap waiting;
	struct chunk *spent; /* holds the record that the caller has now */
	struct error *failure;
	/* The part with the lowest horizon; NULL when all have ended. */
	struct part_reader *lagging;
	u64 horizon;
	size_t part_count;
	struct part_reader parts[];
};

static void choose_lagging_part(struct reader *reader)
{
	reader->lagging = NULL;
	for (struct part_reader *part = reader->parts; part < reader->parts + reader->part_count;
	     part++) {
		if (!part->ended && (!reader->lagging || part->horizon < reader->lagging->horizon))
			reader->lagging = part;
	}
	reader->horizon = reader->lagging ? reader->lagging->horizon : UINT64_MAX;
}

static void advance_horizon(struct part_reader *part, const struct record *record)
{
	/* The survey does not count the compressed records themselves. */
	if (record->type != RECORD_COMPRESSED && record->type != RECORD_COMPRESSED2)
		part->position += record->size;
	if (part->earliest.count) {
		part->horizon = survey_earliest(&part->earliest, part->position);
	} else if (record->type == RECORD_FINISHED_ROUND) {
		part->horizon = part->latest_time_last_round;
		part->latest_time_last_round = part->latest_time;
	} else if (!record_is_untimed(record)) {
		part->latest_time = MAX(part->latest_time, record->time);
	}
}

/* Reads until something can be released, or up to a record that must not wait. */
static struct error *read_on(struct reader *reader, struct part_reader *part, struct record *record)
{
	for (u64 horizon = part->horizon; part->horizon == horizon;) {
		struct error *error = stream_next(&part->stream, record);

		if (!record->data) {
			reader->failure = error_first(reader->failure, error);
			part->ended = true;
			return NULL;
		}
		if (!reader->ordered)
			return NULL;
		/* Not sooner: the records without a time set off the reading of kallsyms. */
		if (unlikely(part->survey_due) && !record_is_untimed(record)) {
			part->survey_due = false;
			TRY(survey_take(reader->recording, part - reader->parts, &part->earliest));
		}
		advance_horizon(part, record);
		if (record_is_untimed(record))
			return NULL;
		TRY(run_heap_add(&reader->waiting, record, part->stream.expanding));
		/* Among records of one time, the survey's horizon would never move. */
		if (part->earliest.count && record->time <= horizon)
			break;
	}
	record->data = NULL;
	return NULL;
}

static struct error *next(struct record_source *source, struct record *record)
{
	struct reader *reader = container_of(source, struct reader, source);

	if (reader->spent)
		chunk_release(TAKE(reader->spent));
	while (!run_heap_has_up_to(&reader->waiting, reader->horizon)) {
		record->data = NULL;
		if (!reader->lagging)
			return TAKE(reader->failure);
		TRY(read_on(reader, reader->lagging, record));
		TRY(run_heap_close_run(&reader->waiting));
		choose_lagging_part(reader);
		if (record->data)
			return NULL;
	}
	reader->spent = run_heap_take(&reader->waiting, &reader->recording->events,
				      reader->recording->swap, record);
	return NULL;
}

static void destroy(struct record_source *source)
{
	struct reader *reader = container_of(source, struct reader, source);

	chunk_release(reader->spent);
	run_heap_deinit(&reader->waiting);
	for (size_t i = 0; i < reader->part_count; i++) {
		stream_deinit(&reader->parts[i].stream);
		vector_deinit(&reader->parts[i].earliest);
	}
	error_destroy(reader->failure);
	free(reader);
}

/* Where mappings carry no time, only their place in the file orders them among the samples. */
static bool can_be_ordered(const struct recording *recording)
{
	const struct events *events = &recording->events;

	return events->list.count && events->list.items[0]->trailer_size;
}

static void add_part(struct reader *reader, struct read_options options)
{
	size_t index = reader->part_count++;
	struct part_reader *part = &reader->parts[index];

	stream_init(&part->stream, reader->recording, index,
		    (struct stream_options){ .quiet = options.quiet,
					     .show_compressed = options.show_compressed });
	part->survey_due = reader->recording->seekable &&
			   (options.order != READ_BY_ROUNDS || reader->recording->parts.count > 1);
}

struct error *reader_open(struct recording *recording, struct read_options options,
			  struct record_source **source)
{
	struct reader *reader =
		calloc(1, sizeof(*reader) + recording->parts.count * sizeof(*reader->parts));

	TRY_ALLOC(reader);
	reader->source = (struct record_source){ .next = next, .destroy = destroy };
	reader->recording = recording;
	reader->ordered = options.order != READ_AS_STORED && can_be_ordered(recording);
	while (reader->part_count < recording->parts.count)
		add_part(reader, options);
	choose_lagging_part(reader);
	*source = &reader->source;
	return NULL;
}
