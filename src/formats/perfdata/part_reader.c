#include "formats/perfdata/part_reader.h"

/* In a gamble, shorter rounds are joined, and a longer one calls for the survey after all. */
#define SHORTEST_ROUND (2 * MIB)
#define LONGEST_ROUND (32 * MIB)
#define SMALLEST_STAKE (16 * MIB)

void part_reader_init(struct part_reader *part, struct recording *recording, size_t index,
		      struct read_options options)
{
	size_t parts = recording->parts.count;
	unsigned int jobs = MAX(options.jobs, 1);
	bool ordered = options.order != READ_AS_STORED;

	*part = (struct part_reader){
		.recording = recording,
		.index = index,
		.threads = { jobs, options.busy_threads },
		.survey_due = ordered && recording->seekable &&
			      (options.order != READ_BY_ROUNDS || parts > 1),
	};
	mapped_blocks_init(&part->mapped, recording, index, ordered,
			   jobs > 1 ? MAX(2 * (size_t)jobs / parts, 1) : 0);
	/* A sparse part is surveyed quickly, and then one round is in memory instead of two. */
	part->gamble.is_on = options.may_gamble && part->survey_due && parts == 1 &&
			     !part->mapped.part.is_sparse &&
			     part->mapped.part.end >= SMALLEST_STAKE &&
			     part->mapped.part.end <= LARGEST_CHEAP_PART;
	streamed_blocks_init(&part->streamed, recording, index,
			     (struct stream_options){ .quiet = options.quiet,
						      .show_compressed = options.show_compressed },
			     ordered, jobs > 1 && parts <= 2 * (size_t)jobs);
}

void part_reader_deinit(struct part_reader *part)
{
	block_release(&part->block);
	streamed_blocks_deinit(&part->streamed);
	mapped_blocks_deinit(&part->mapped);
	vector_deinit(&part->earliest);
}

static struct error *take_block(struct part_reader *part)
{
	block_release(&part->block);
	part->next_run = 0;
	if (!part->streaming) {
		TRY(mapped_blocks_take(&part->mapped, &part->block));
		if (part->block)
			return NULL;
		part->streaming = true;
		part->streamed.stream.fill_offset = part->mapped.offset;
	}
	return streamed_blocks_take(&part->streamed, &part->block);
}

static void end_round(struct part_reader *part)
{
	if (part->gamble.is_on) {
		part->gamble.has_seen_mark = true;
		if (part->position - part->gamble.round_start < SHORTEST_ROUND)
			return;
		part->gamble.round_start = part->position;
		part->gamble.horizon = part->latest_time_last_round;
	}
	part->horizon = part->latest_time_last_round;
	part->latest_time_last_round = part->latest_time;
}

/* Where a record without a time comes among the others depends on the horizon, too. */
static bool loses_gamble(const struct part_reader *part, const struct sorted_run *run,
			 const struct record *untimed)
{
	if (!untimed->data)
		return run->time < part->gamble.horizon;
	return part->gamble.has_seen_mark && untimed->event && untimed->type != RECORD_LOST_SAMPLES;
}

static struct error *advance_horizon(struct part_reader *part, const struct sorted_run *run,
				     u64 bytes)
{
	struct record record = {};

	if (time_is_missing(run->time))
		block_get_record(run->block, run->at, &record);
	if (unlikely(loses_gamble(part, run, &record)))
		return error_create(ERROR_TRY_AGAIN, "a record is stored too late");
	/* The survey does not count the compressed records themselves. */
	if (!record_is_compressed(&record))
		part->position += bytes;
	if (part->earliest.count)
		part->horizon = survey_earliest(&part->earliest, part->position);
	else if (record.type == RECORD_FINISHED_ROUND)
		end_round(part);
	else if (!record.data)
		part->latest_time = MAX(part->latest_time, run->end[-1].time);
	return NULL;
}

static struct error *next_run(struct part_reader *part, struct sorted_run *run)
{
	if (!part->block || part->next_run == part->block->runs.count)
		TRY(take_block(part));
	if (!part->block)
		return NULL;

	const struct block_entry *entries = part->block->entries.items;
	const struct block_run *bounds = &part->block->runs.items[part->next_run];
	const struct block_entry *first = entries + (part->next_run++ ? bounds[-1].end : 0);

	if (part->streaming || part->position - part->gamble.round_start > LONGEST_ROUND)
		part->gamble.is_on = false;
	/* Not sooner: the records without a time set off the reading of kallsyms. */
	if (unlikely(part->survey_due) && !part->gamble.is_on && !time_is_missing(first->time)) {
		part->survey_due = false;
		TRY(survey_take(part->recording, part->index, &part->mapped.part, part->threads,
				&part->earliest));
	}
	*run = (struct sorted_run){ first->time, 0, first, entries + bounds->end, part->block };
	return advance_horizon(part, run, bounds->bytes);
}

struct error *part_reader_next(struct part_reader *part, struct sorted_run *run)
{
	run->block = NULL;

	struct error *error = next_run(part, run);

	if (error)
		run->block = NULL;
	part->ended = !run->block;
	return error;
}

bool part_reader_has_shrunk(struct part_reader *part)
{
	struct mapped_blocks *mapped = &part->mapped;
	u64 before = mapped->part.end;

	if (!mapped->part.file || mapped_part_check_end(&mapped->part) >= mapped->offset)
		return false;
	if (!part->ended || before >= mapped->offset)
		stream_warn_unfinished(&part->streamed.stream, mapped->part.end);
	part->ended = true;
	return true;
}

void part_reader_trim(const struct part_reader *part, struct sorted_run *run)
{
	const struct mapped_part *mapped = &part->mapped.part;

	while (run->block->storage == mapped->file && run->end > run->at &&
	       run->block->offset + run->end[-1].offset + run->end[-1].size > mapped->end)
		run->end--;
}
