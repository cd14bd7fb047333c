#include "tools/record/waiting/thinning.h"

#include "pipeline/thread_table.h"
#include "pipeline/timekeeper.h"
#include "tools/record/waiting/switch_samples.h"

/* The budget for waits without a sample: one in so long, and so many at once. */
#define WAIT_COST (NSEC_PER_SEC / 2000)
#define LARGEST_BURST 1000

struct thinned_thread {
	bool has_sample; /* for the wait that is about to begin */

	/* The wait that it is in, if that is held back; else THREAD_UNTIMED. */
	enum thread_state state;
	struct sample_id left;

	/* The waits that were left out. Those for a CPU are all in one sum. */
	u64 blocked[WAIT_CLASS_COUNT], runnable, total;
	struct sample_id woke; /* from the last of them */
};

static void write_sums(struct thinning_stage *stage, struct thinned_thread *thread)
{
	struct sample_id id = thread->woke;

	id.time -= thread->total;
	for (unsigned int i = 0; i < WAIT_CLASS_COUNT; i++) {
		if (thread->blocked[i])
			compose_switch(&stage->out, stage->switches, id, THREAD_BLOCKED,
				       i << MARK_WAIT_CLASS_SHIFT);
		id.time += thread->blocked[i];
	}
	if (thread->runnable)
		compose_switch(&stage->out, stage->switches, id, THREAD_RUNNABLE, 0);
	compose_switch(&stage->out, stage->switches, thread->woke, THREAD_RUNNING, 0);
}

static void catch_up(struct thinning_stage *stage, struct thinned_thread *thread)
{
	if (thread->total)
		write_sums(stage, thread);
	if (thread->state)
		compose_switch(&stage->out, stage->switches, thread->left, thread->state, 0);
	*thread = (struct thinned_thread){};
}

static bool can_afford_wait(struct thinning_stage *stage, u64 time)
{
	if (stage->paid > time + LARGEST_BURST * WAIT_COST)
		return false;
	stage->paid = MAX(stage->paid, time) + WAIT_COST;
	return true;
}

static void add_wait(struct thinned_thread *thread, const struct sample_id *woke)
{
	u64 length = woke->time - thread->left.time;

	*(thread->state == THREAD_BLOCKED ? &thread->blocked[wait_class_of(length)] :
					    &thread->runnable) += length;
	thread->total += length;
	thread->woke = *woke;
	thread->state = THREAD_UNTIMED;
}

/* True if the record is not to be written. */
static bool hold_back(struct thinning_stage *stage, struct thinned_thread *thread,
		      const struct record *record, const struct sample_id *id)
{
	enum thread_state state = switch_record_state(record);

	if (state == THREAD_UNTIMED || id->time < MAX(thread->left.time, thread->woke.time))
		return false;
	if (state == THREAD_RUNNING) {
		if (!thread->state || !wait_class_of(id->time - thread->left.time))
			return false;
		add_wait(thread, id);
		return true;
	}
	if (thread->state || thread->has_sample || can_afford_wait(stage, id->time))
		return false;
	thread->state = state;
	thread->left = *id;
	return true;
}

static struct error *thin(struct thinning_stage *stage, const struct record *record, bool *is_kept)
{
	struct sample_id id;

	sample_id_parse(record, &id);
	/* With whole CPUs, the idle task and those that have ended switch too. */
	if (id.tid <= 0) {
		*is_kept = !record_is_switch(record);
		return NULL;
	}

	struct thinned_thread *thread = thread_entry(&stage->threads, id.tid, sizeof(*thread));

	TRY_ALLOC(thread);
	*is_kept = !record_is_switch(record) || !hold_back(stage, thread, record, &id);
	if (*is_kept)
		catch_up(stage, thread);
	thread->has_sample = record->type == RECORD_SAMPLE && record->event == stage->switches;
	return NULL;
}

static struct error *write_records(struct destination *destination, struct bytes records)
{
	struct thinning_stage *stage =
		container_of(destination, struct thinning_stage, destination);
	struct record record;

	while (records_next(&records, stage->events, &record)) {
		bool is_kept = true;

		if (record.event && (record_is_switch(&record) || record.type == RECORD_SAMPLE ||
				     record.type == RECORD_EXIT))
			TRY(thin(stage, &record, &is_kept));
		if (is_kept)
			buffer_append(&stage->out.out, record.data, record.size);
	}
	return destination_take(stage->next, &stage->out);
}

static struct error *commit(struct destination *destination, unsigned int steps)
{
	struct thinning_stage *stage =
		container_of(destination, struct thinning_stage, destination);

	if (steps) {
		table_for_each(slot, &stage->threads)
			catch_up(stage, slot->pointer);
		thread_table_clear(&stage->threads);
		TRY(destination_take(stage->next, &stage->out));
	}
	return destination_commit(stage->next, steps);
}

void thinning_stage_init(struct thinning_stage *stage, struct destination *next)
{
	*stage = (struct thinning_stage){ { write_records, commit }, next };
}

void thinning_stage_deinit(struct thinning_stage *stage)
{
	thread_table_clear(&stage->threads);
	composer_deinit(&stage->out);
}
