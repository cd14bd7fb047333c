#include "pipeline/sequencer.h"

#include "hwtrace/hwtrace.h"

/* A batch's input and its text should stay in the worker's cache. */
#define BATCH_ITEMS 512
#define BATCH_ITEMS_WITHOUT_TEXT 2048
#define BATCH_INPUT_BYTES (512 * KIB)

struct error *sequencer_init(struct sequencer *sequencer, struct session *session,
			     const struct view *view, unsigned int jobs)
{
	struct read_options options = {
		.order = session->options.order,
		.quiet = view->quiet,
		.show_compressed = view_names(view, RECORD_COMPRESSED),
		.may_gamble = view->can_try_again,
		.jobs = jobs,
		.busy_threads = &session->catalog->busy_threads,
	};

	*sequencer = (struct sequencer){ .session = session, .view = view };
	TRY(machine_create(session->catalog, &session->comms, &sequencer->machine));
	if (session_uses_clock(session, view)) {
		timing_init(&sequencer->timing, session, sequencer->machine);
		sequencer->takes_each_sample = true;
	}
	TRY(reader_open(session->recording, options, &sequencer->source));
	sequencer->reader = sequencer->source;
	return session->hwtrace ? hwtrace_merge(session->hwtrace, jobs, &sequencer->source) : NULL;
}

void sequencer_deinit(struct sequencer *sequencer)
{
	record_source_close(&sequencer->source);
	machine_destroy(sequencer->machine);
	timing_deinit(&sequencer->timing);
	deferred_deinit(&sequencer->deferred);
	interner_deinit(&sequencer->counter_keys);
	vector_deinit(&sequencer->counter_values);
	tally_deinit(&sequencer->tally);
	error_destroy(sequencer->failure);
}

/* Samples hold a counter's total; its period is what it has gained since the last one. */
static struct error *counter_delta(struct sequencer *sequencer, const struct item *item,
				   struct counter counter, u64 *delta)
{
	bool per_thread = item->record.event->attr.flags & ATTR_INHERIT;
	const u64 key[] = { item->event->index, counter.id, per_thread ? item->scene->tid : 0 };
	u32 number = interner_add(&sequencer->counter_keys, key, sizeof(key));

	TRY_ALLOC(number != INTERNER_NONE && vector_extend(&sequencer->counter_values, number + 1));
	*delta = counter.value - sequencer->counter_values.items[number];
	sequencer->counter_values.items[number] = counter.value;
	return NULL;
}

static struct error *add_counters(struct sequencer *sequencer, struct batch *batch,
				  struct item *item)
{
	struct sample sample;

	if (!sample_parse(&item->record, &sample))
		return record_malformed(&item->record);
	for (size_t i = 0; i < sample.read.count; i++) {
		struct counter counter = sample_counter(&sample, i);

		item->event = events_find(&sequencer->session->recording->events, counter.id);
		if (!item->event) {
			sequencer->tally.orphan_samples++;
			continue;
		}
		TRY(counter_delta(sequencer, item, counter, &item->counter_delta));
		if (item->counter_delta)
			TRY(batch_add(batch, item));
	}
	return NULL;
}

static bool reads_counters(const struct sequencer *sequencer, const struct event *event)
{
	return event_has(event, SAMPLE_READ) && (event->attr.read_format & READ_ID) &&
	       !sequencer->view->whole_samples;
}

static bool defers_chains(const struct sequencer *sequencer, const struct event *event)
{
	return (event->attr.flags & ATTR_DEFER_CALLCHAIN) &&
	       !sequencer->session->options.keep_deferred_apart && !sequencer->view->whole_samples;
}

static struct error *stamp_sample(struct sequencer *sequencer, struct batch *batch,
				  struct item *item)
{
	const struct record *record = &item->record;
	s32 pid, tid;

	record_sample_thread(record, &pid, &tid);
	return machine_scene(sequencer->machine, pid, tid, record_cpu_mode(record), record->time,
			     &batch->scenes, &item->scene);
}

static struct error *add_sample(struct sequencer *sequencer, struct batch *batch,
				const struct record *record, struct words deferred_callchain)
{
	const struct event *event = record->event;
	struct item item = { .record = *record,
			     .event = event,
			     .deferred_callchain = deferred_callchain };

	if (unlikely(timing_is_on(&sequencer->timing)))
		return timing_take(&sequencer->timing, batch, record, deferred_callchain);
	TRY(stamp_sample(sequencer, batch, &item));
	if (unlikely(reads_counters(sequencer, event)))
		return add_counters(sequencer, batch, &item);
	return batch_add(batch, &item);
}

static struct error *take_sample(struct sequencer *sequencer, struct batch *batch,
				 const struct record *record)
{
	bool held = false;

	if (!record->event) {
		sequencer->tally.orphan_samples++;
		return NULL;
	}
	if (sequencer->view->no_samples)
		return NULL;
	sequencer->last_sample_time = record->time;
	if (unlikely(defers_chains(sequencer, record->event)))
		TRY(deferred_offer(&sequencer->deferred, record, &held));
	return held ? NULL : add_sample(sequencer, batch, record, (struct words){});
}

/* A sample with another cookie has missed its chain, and goes on without it. */
static struct error *complete_deferred(struct sequencer *sequencer, struct batch *batch,
				       const struct record *record)
{
	struct cursor cursor = record_body(record);
	u64 cookie = cursor_u64(&cursor);
	u64 count = cursor_u64(&cursor);
	struct words chain = { cursor_take_array(&cursor, count, sizeof(u64)), count,
			       record->swap };
	struct sample_id id;

	if (cursor.failed)
		return record_malformed(record);
	TRY_ALLOC(batch_hold(batch, record->chunk));
	sample_id_parse(record, &id);

	CLEANUP(held_samples_deinit)
	held_samples samples = deferred_take_thread(&sequencer->deferred, id.tid);

	vector_for_each(sample, &samples)
		TRY(add_sample(sequencer, batch, &sample->record,
			       sample->cookie == cookie ? chain : (struct words){}));
	return NULL;
}

static struct error *release_deferred(struct sequencer *sequencer, struct batch *batch)
{
	CLEANUP(held_samples_deinit) held_samples samples = {};

	TRY(deferred_take_all(&sequencer->deferred, &samples));
	vector_for_each(sample, &samples)
		TRY(add_sample(sequencer, batch, &sample->record, (struct words){}));
	return NULL;
}

static void count_record(struct sequencer *sequencer, const struct record *record)
{
	struct tally *tally = &sequencer->tally;
	struct cursor cursor = record_body(record);

	switch (record->type) {
	case RECORD_LOST:
		cursor_skip(&cursor, sizeof(u64));
		tally->lost_records += cursor_u64(&cursor);
		break;
	case RECORD_LOST_SAMPLES:
		if (!(record->misc & MISC_LOST_SAMPLES_BPF))
			tally->lost_samples += cursor_u64(&cursor);
		break;
	case RECORD_MMAP:
	case RECORD_MMAP2:
	case RECORD_FORK:
	case RECORD_KSYMBOL:
		tally->late_changes += record->time && record->time < sequencer->last_sample_time &&
				       record->event->trailer_size &&
				       sequencer->session->options.order != READ_AS_STORED;
		break;
	default:
		tally->unknown_records += !record_type_is_known(record->type);
	}
}

static struct error *take_other(struct sequencer *sequencer, struct batch *batch,
				const struct record *record)
{
	struct item item = { .record = *record, .event = record->event };
	struct sample_id id;

	count_record(sequencer, record);
	if (record->type == RECORD_CALLCHAIN_DEFERRED)
		TRY(complete_deferred(sequencer, batch, record));
	if (unlikely(timing_is_on(&sequencer->timing)))
		TRY(timing_take(&sequencer->timing, batch, record, (struct words){}));
	TRY(machine_apply(sequencer->machine, record));
	if (!view_wants(sequencer->view, record->type))
		return NULL;
	if (record->type < RECORD_FIRST_TOOL_TYPE) {
		if (!record_subject(record, &id.pid, &id.tid))
			sample_id_parse(record, &id);
		TRY(machine_scene(sequencer->machine, id.pid, id.tid, CPU_MODE_UNKNOWN,
				  record->time, &batch->scenes, &item.scene));
	}
	return batch_add(batch, &item);
}

/* One malformed record does not spoil the others. */
static void note_failure(struct sequencer *sequencer, struct error *error)
{
	if (likely(!error))
		return;
	sequencer->ended |= error->code != ERROR_CORRUPT;
	sequencer->failure = error_first(
		sequencer->failure, error_wrap(error, "%s", sequencer->session->recording->path));
}

/* Gives the run a scene for each stretch of one thread's samples, unless one needs several. */
static struct error *stamp_run(struct sequencer *sequencer, struct batch *batch,
			       struct sorted_run *run, bool *steady)
{
	const struct block_entry *last = run->end - 1;

	run->tag = batch->run_scenes.count;
	for (const struct block_entry *entry = run->at; entry <= last;
	     entry += entry->thread_samples) {
		const struct scene *scene;

		TRY(machine_is_steady(sequencer->machine, entry->pid, entry->tid, last->time,
				      steady));
		if (!*steady)
			return NULL;
		TRY(machine_scene(sequencer->machine, entry->pid, entry->tid, CPU_MODE_UNKNOWN,
				  entry->time, &batch->scenes, &scene));
		TRY_ALLOC(vector_push(&batch->run_scenes, scene));
	}
	return NULL;
}

static struct error *add_slice(struct sequencer *sequencer, struct batch *batch,
			       struct batch_slice slice)
{
	struct sorted_run *runs = batch->runs.items + slice.first_run;
	size_t end = slice.first_item;
	bool steady = true;

	sequencer->last_sample_time = 0;
	for (struct sorted_run *run = runs; run < runs + slice.run_count; run++) {
		const struct block_entry *last = run->end - 1;

		end += run->end - run->at;
		batch->input_bytes += last->offset + last->size - run->at->offset;
		sequencer->last_sample_time = MAX(sequencer->last_sample_time, last->time);
		sequencer->sample_size = last->size;
		if (steady)
			TRY(stamp_run(sequencer, batch, run, &steady));
	}
	TRY_ALLOC(vector_reserve(&batch->items, end));
	if (likely(steady)) {
		TRY_ALLOC(vector_push(&batch->slices, slice));
		batch->items.count = end;
		return NULL;
	}
	batch_expand_slice(batch, slice);
	for (; batch->items.count < end; batch->items.count++) {
		struct item *item = &batch->items.items[batch->items.count];

		record_read_misc(&item->record);
		TRY(stamp_sample(sequencer, batch, item));
	}
	return NULL;
}

/* *taken stays false where a single record is next. */
static struct error *take_slice(struct sequencer *sequencer, struct batch *batch, size_t wanted,
				bool *taken)
{
	struct batch_slice slice = { batch->items.count, batch->runs.count };
	bool is_wanted = !sequencer->view->no_samples, held = true;

	wanted = MIN(wanted, BATCH_INPUT_BYTES / MAX(sequencer->sample_size, 1));
	TRY(reader_take_slice(sequencer->reader, wanted, &batch->runs));
	slice.run_count = batch->runs.count - slice.first_run;
	*taken = slice.run_count;
	for (size_t i = slice.first_run; i < batch->runs.count; i++) {
		struct chunk *chunk = &batch->runs.items[i].block->chunk;

		held = held && (!is_wanted || batch_hold(batch, chunk));
		chunk_release(chunk);
	}
	TRY_ALLOC(held);
	if (*taken && is_wanted)
		return add_slice(sequencer, batch, slice);
	batch->runs.count = slice.first_run;
	return NULL;
}

/* Not where a sample depends on the one before it. A pipe can add such an event at any time. */
static bool can_take_slices(struct sequencer *sequencer)
{
	const struct events *events = &sequencer->session->recording->events;

	for (; sequencer->events_seen < events->list.count; sequencer->events_seen++) {
		const struct event *event = events->list.items[sequencer->events_seen];

		sequencer->takes_each_sample |=
			reads_counters(sequencer, event) || defers_chains(sequencer, event);
	}
	return !sequencer->takes_each_sample && sequencer->source == sequencer->reader;
}

/* Returns whether it was a round mark. */
static bool take_record(struct sequencer *sequencer, struct batch *batch)
{
	struct record record;
	struct error *error = sequencer->source->next(sequencer->source, &record);

	if (unlikely(error || !record.data)) {
		/* The next try meets any damage again. */
		if (error && error->code == ERROR_TRY_AGAIN)
			error_destroy(TAKE(sequencer->failure));
		sequencer->failure = error_first(sequencer->failure, error);
		sequencer->ended = true;
		note_failure(sequencer, release_deferred(sequencer, batch));
		note_failure(sequencer, timing_finish(&sequencer->timing, batch));
		return false;
	}
	note_failure(sequencer, record.type == RECORD_SAMPLE ?
					take_sample(sequencer, batch, &record) :
					take_other(sequencer, batch, &record));
	return record.type == RECORD_FINISHED_ROUND;
}

void sequencer_fill(struct sequencer *sequencer, struct batch *batch)
{
	const struct session *session = sequencer->session;
	size_t limit = session->options.batch_items  ?:
			       sequencer->view->emit ? BATCH_ITEMS :
						       BATCH_ITEMS_WITHOUT_TEXT;

	batch_clear(batch);
	batch->first_sequence = sequencer->items;
	reader_check_files(sequencer->reader);
	while (!sequencer->ended && batch->items.count < limit &&
	       batch->input_bytes < BATCH_INPUT_BYTES) {
		bool taken = false;

		if (can_take_slices(sequencer))
			note_failure(sequencer, take_slice(sequencer, batch, limit, &taken));
		if (!taken && !sequencer->ended && take_record(sequencer, batch))
			sequencer->round_is_due = !session->recording->seekable;
		/* A live pipe may now be silent for long, so show what there is. */
		if (sequencer->round_is_due && !reader_has_released(sequencer->reader)) {
			sequencer->round_is_due = false;
			break;
		}
	}
	sequencer->items += batch->items.count;
}
