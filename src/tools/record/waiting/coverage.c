#include "tools/record/waiting/coverage.h"

#include "pipeline/thread_table.h"
#include "pipeline/timekeeper.h"
#include "tools/record/waiting/switch_samples.h"

struct covered_thread {
	struct sample_id id;	 /* of its latest record */
	enum thread_state state; /* in truth; THREAD_UNTIMED if no record has told */
	bool is_counted;	 /* as the records that were written have it */
};

static bool covers(const struct coverage_stage *stage, const struct covered_thread *thread)
{
	return !stage->is_paused && (!stage->cpus || number_set_has(stage->cpus, thread->id.cpu));
}

static void stop_counting(struct coverage_stage *stage, struct covered_thread *thread)
{
	if (thread->is_counted)
		compose_switch(&stage->out, stage->switches, thread->id, THREAD_UNTIMED, 0);
	thread->is_counted = false;
}

static void take_turn(struct coverage_stage *stage, u64 time)
{
	stage->is_paused = !stage->is_paused;
	table_for_each(slot, &stage->threads) {
		struct covered_thread *thread = slot->pointer;

		thread->id.time = time;
		stop_counting(stage, thread);
		thread->is_counted = thread->state && covers(stage, thread);
		if (thread->is_counted)
			compose_switch(&stage->out, stage->switches, thread->id, thread->state, 0);
	}
}

static void take_turns_until(struct coverage_stage *stage, u64 time)
{
	while (stage->turns.count && stage->turns.items[0] <= time) {
		take_turn(stage, stage->turns.items[0]);
		memmove(stage->turns.items, stage->turns.items + 1,
			--stage->turns.count * sizeof(*stage->turns.items));
	}
}

static struct error *follow_task(struct coverage_stage *stage, const struct record *record)
{
	struct task_record task;

	TRY(task_record_parse(record, &task));
	free(table_get(&stage->threads, (u32)task.tid));
	table_remove(&stage->threads, (u32)task.tid);
	if (record->type == RECORD_EXIT)
		return NULL;

	struct covered_thread *thread = thread_entry(&stage->threads, task.tid, sizeof(*thread));

	TRY_ALLOC(thread);
	/* A reader counts its wait for a CPU from here on. */
	*thread = (struct covered_thread){ { task.pid, task.tid }, .is_counted = true };
	return NULL;
}

static struct error *follow_thread(struct coverage_stage *stage, const struct record *record,
				   bool *is_kept)
{
	struct sample_id id;

	sample_id_parse(record, &id);
	if (id.tid <= 0)
		return NULL;

	struct covered_thread *thread = thread_entry(&stage->threads, id.tid, sizeof(*thread));

	TRY_ALLOC(thread);
	/* A sample of a thread that waits was made up by the watcher. */
	if (record->type == RECORD_SAMPLE && record->event == stage->switches &&
	    thread->state > THREAD_RUNNING) {
		*is_kept = thread->is_counted;
		return NULL;
	}
	thread->id = id;
	thread->state = record_is_switch(record) ? switch_record_state(record) : THREAD_RUNNING;
	if (covers(stage, thread))
		thread->is_counted = true;
	else
		stop_counting(stage, thread);
	*is_kept = thread->is_counted || !record_is_switch(record);
	return NULL;
}

static struct error *write_records(struct destination *destination, struct bytes records)
{
	struct coverage_stage *stage =
		container_of(destination, struct coverage_stage, destination);
	struct record record;

	while (records_next(&records, stage->events, &record)) {
		bool is_kept = true;

		take_turns_until(stage, record.time);
		if (record.type == RECORD_FORK || record.type == RECORD_EXIT)
			TRY(follow_task(stage, &record));
		else if (record.event &&
			 (record_is_switch(&record) || record.type == RECORD_SAMPLE))
			TRY(follow_thread(stage, &record, &is_kept));
		if (is_kept)
			buffer_append(&stage->out.out, record.data, record.size);
	}
	return destination_take(stage->next, &stage->out);
}

static struct error *commit(struct destination *destination, unsigned int steps)
{
	struct coverage_stage *stage =
		container_of(destination, struct coverage_stage, destination);

	if (steps & COMMIT_END_PART) {
		take_turns_until(stage, UINT64_MAX);
		TRY(destination_take(stage->next, &stage->out));
	}
	return destination_commit(stage->next, steps);
}

struct error *coverage_stage_pause(struct coverage_stage *stage, bool pauses, u64 time)
{
	bool will_be_paused = stage->is_paused != stage->turns.count % 2;

	if (pauses != will_be_paused)
		TRY_ALLOC(vector_push(&stage->turns, time));
	return NULL;
}

void coverage_stage_init(struct coverage_stage *stage, struct destination *next)
{
	*stage = (struct coverage_stage){ { write_records, commit }, next };
}

void coverage_stage_deinit(struct coverage_stage *stage)
{
	thread_table_clear(&stage->threads);
	vector_deinit(&stage->turns);
	composer_deinit(&stage->out);
}
