#include "pipeline/timekeeper.h"

#include "formats/perfdata/sideband.h"
#include "pipeline/thread_table.h"

/* Time without a sample is summed over about so long, which keeps it in its place on a timeline. */
#define SUM_INTERVAL (NSEC_PER_SEC / 100)
/* A clock's samples may be off by so many periods, as each CPU has a timer of its own. */
#define SLACK_PERIODS 8
/* For how long a sample may stand for like waits. */
#define LONGEST_LOAN (5 * NSEC_PER_SEC)
/* A shorter wait is seen from outside only by luck, so that says little about its like. */
#define SHORTEST_TYPICAL_READING (NSEC_PER_SEC / 1000)
#define MOST_ENDED_THREADS (64 * KIB)

struct timed_thread {
	s32 pid, tid;
	u32 cpu;
	enum thread_state state; /* THREAD_UNTIMED until a record tells */
	bool is_new;		 /* forked and not yet seen, so perhaps not recorded */
	u64 since;
	s64 unweighed;	    /* running time that its samples have not got; negative if they lead */
	struct record stop; /* the sample for this wait or the next, if it has a chunk */
	struct record like[WAIT_CLASS_COUNT]; /* the same for the latest wait of each class */
	unsigned int summed_class;	      /* if this wait is a sum of several; else 0 */
	struct {
		u64 start, length;
	} unseen[THREAD_STATE_COUNT];
};

static void drop_sample(struct record *sample)
{
	if (sample->chunk)
		chunk_release(TAKE(sample->chunk));
}

static void drop_samples(struct timed_thread *thread)
{
	drop_sample(&thread->stop);
	for (size_t i = 0; i < WAIT_CLASS_COUNT; i++)
		drop_sample(&thread->like[i]);
}

static void thread_destroy(struct timed_thread *thread)
{
	if (thread)
		drop_samples(thread);
	free(thread);
}

static struct error *find_thread(struct timekeeper *keeper, const struct sample_id *id,
				 struct timed_thread **thread)
{
	TRY_ALLOC(*thread = thread_entry(&keeper->threads, id->tid, sizeof(**thread)));
	(*thread)->pid = id->pid;
	(*thread)->tid = id->tid;
	(*thread)->cpu = id->cpu;
	return NULL;
}

static struct error *tell(struct timekeeper *keeper, const struct timed_thread *thread,
			  enum thread_state state, u64 start, u64 length,
			  const struct record *sample)
{
	struct interval interval = { thread->pid, thread->tid, thread->cpu, state,
				     start,	  length,      sample };

	return length ? keeper->tell(keeper, &interval) : NULL;
}

static struct error *tell_unseen(struct timekeeper *keeper, struct timed_thread *thread,
				 enum thread_state state)
{
	u64 length = thread->unseen[state].length;

	thread->unseen[state].length = 0;
	return tell(keeper, thread, state, thread->unseen[state].start, length, NULL);
}

static struct error *add_unseen(struct timekeeper *keeper, struct timed_thread *thread,
				enum thread_state state, u64 start, u64 length)
{
	if (start + length - thread->unseen[state].start > SUM_INTERVAL)
		TRY(tell_unseen(keeper, thread, state));
	if (!thread->unseen[state].length)
		thread->unseen[state].start = start;
	thread->unseen[state].length += length;
	return NULL;
}

static struct error *tell_wait(struct timekeeper *keeper, struct timed_thread *thread,
			       enum thread_state state, u64 start, u64 length)
{
	unsigned int kind =
		state == THREAD_BLOCKED ? thread->summed_class ?: wait_class_of(length) : 0;
	struct record *like = &thread->like[kind];

	if (!thread->stop.chunk) {
		if (like->chunk && start <= like->time + LONGEST_LOAN)
			return tell(keeper, thread, THREAD_BLOCKED_ALIKE, start, length, like);
		return add_unseen(keeper, thread, state, start, length);
	}
	TRY(tell(keeper, thread, state, start, length, &thread->stop));
	if (kind && (record_cpu_mode(&thread->stop) == CPU_MODE_KERNEL ||
		     length >= SHORTEST_TYPICAL_READING)) {
		drop_sample(like);
		*like = thread->stop;
		thread->stop.chunk = NULL;
	}
	return NULL;
}

/* Ends what the thread was doing. A wait uses up its sample. */
static struct error *enter_state(struct timekeeper *keeper, struct timed_thread *thread,
				 enum thread_state state, u64 time)
{
	enum thread_state left = thread->state;
	u64 start = thread->since, length = time > start ? time - start : 0;

	thread->state = state;
	thread->since = start + length;
	thread->is_new = false;
	if (left == THREAD_RUNNING && keeper->sources.has_switch_records)
		thread->unweighed = (s64)((u64)thread->unweighed + length);
	if (left == THREAD_RUNNING || left == THREAD_UNTIMED)
		return NULL;

	struct error *error = tell_wait(keeper, thread, left, start, length);

	drop_sample(&thread->stop);
	thread->summed_class = 0;
	return error;
}

/* As when the kernel's part is not sampled, or the thread ends between two samples. */
static struct error *give_up_unweighed(struct timekeeper *keeper, struct timed_thread *thread)
{
	u64 length = MIN((u64)MAX(thread->unweighed, 0), thread->since);

	thread->unweighed = 0;
	return add_unseen(keeper, thread, THREAD_RUNNING, thread->since - length, length);
}

/* How much running time a sample stands for, where no switch record tells. */
static u64 nominal_time(const struct event *event, const struct sample *sample)
{
	if (event_counts_cpu_time(event))
		return sample->period;
	return event->attr.flags & ATTR_FREQ ? NSEC_PER_SEC / event->attr.sample_period : 0;
}

static struct error *take_running(struct timekeeper *keeper, struct timed_thread *thread,
				  const struct record *record, const struct sample *sample)
{
	bool is_measured = keeper->sources.has_switch_records && thread->state;
	u64 time = sample->id.time, length = nominal_time(record->event, sample);

	/* If the thread seems to be waiting, no record told of its return. */
	if (time > thread->since) {
		TRY(enter_state(keeper, thread, THREAD_RUNNING, time - MIN(length, time)));
		TRY(enter_state(keeper, thread, THREAD_RUNNING, time));
	}
	if (is_measured) {
		if (!event_counts_cpu_time(record->event))
			length = MAX(thread->unweighed, 0);
		/* The clock also runs during a switch, which the records count as waiting. */
		else if (thread->unweighed < 0 && -(u64)thread->unweighed / SLACK_PERIODS >= length)
			length = 0;
		thread->unweighed = (s64)((u64)thread->unweighed - length);
		if (thread->unweighed > 0 && (u64)thread->unweighed / SLACK_PERIODS > length)
			TRY(give_up_unweighed(keeper, thread));
	}
	return tell(keeper, thread, THREAD_RUNNING, time - MIN(length, time), length, record);
}

static struct error *take_stop(struct timekeeper *keeper, struct timed_thread *thread,
			       const struct record *record)
{
	/* One that waited for a deferred call chain comes after its wait has been told. */
	if (record->time < thread->since)
		return NULL;
	if (!keeper->sources.has_switch_records)
		TRY(enter_state(keeper, thread, THREAD_BLOCKED, record->time));
	/* The kernel's sample has more frames than a later reading of the same wait. */
	if (thread->stop.chunk && thread->state > THREAD_RUNNING)
		return NULL;
	drop_sample(&thread->stop);

	/* A copy, so that a long wait pins no input. */
	struct chunk *chunk = chunk_create(record->size);

	TRY_ALLOC(chunk);
	thread->stop = *record;
	thread->stop.chunk = chunk;
	thread->stop.data = memcpy(chunk->data, record->data, record->size);
	return NULL;
}

static struct error *take_sample(struct timekeeper *keeper, const struct record *record)
{
	const struct time_sources *sources = &keeper->sources;
	struct timed_thread *thread;
	struct sample sample;

	if (!sample_parse(record, &sample))
		return record_malformed(record);
	/* The idle task's time is nobody's. */
	if (!sample.id.tid)
		return NULL;
	TRY(find_thread(keeper, &sample.id, &thread));
	if (record->event == sources->switches)
		return take_stop(keeper, thread, record);
	if (record->event == sources->waits)
		return tell(keeper, thread, THREAD_BLOCKED,
			    keeper->now - MIN(sample.period, keeper->now), sample.period,
			    sample.ip ? record : NULL);
	if (time_sources_tell_running(sources, record->event))
		return take_running(keeper, thread, record, &sample);
	return NULL;
}

static struct error *end_thread(struct timekeeper *keeper, struct timed_thread *thread, u64 time)
{
	if (thread->is_new)
		return NULL;
	TRY(enter_state(keeper, thread, THREAD_UNTIMED, time));
	TRY(give_up_unweighed(keeper, thread));
	for (enum thread_state state = THREAD_RUNNING; state < THREAD_STATE_COUNT; state++)
		TRY(tell_unseen(keeper, thread, state));
	return NULL;
}

static struct error *forget_thread(struct timekeeper *keeper, s32 tid, u64 time)
{
	struct timed_thread *thread = table_get(&keeper->threads, (u32)tid);
	struct error *error = thread ? end_thread(keeper, thread, time) : NULL;

	table_remove(&keeper->threads, (u32)tid);
	thread_destroy(thread);
	return error;
}

static struct error *take_switch(struct timekeeper *keeper, const struct record *record)
{
	enum thread_state state = switch_record_state(record);
	struct timed_thread *thread;
	struct sample_id id;

	sample_id_parse(record, &id);
	if (id.tid <= 0 || table_find(&keeper->ended, (u32)id.tid))
		return NULL;
	if (state == THREAD_UNTIMED)
		return forget_thread(keeper, id.tid, record->time);
	TRY(find_thread(keeper, &id, &thread));
	TRY(enter_state(keeper, thread, state, record->time));
	thread->summed_class = marked_wait_class(record);
	if (state == THREAD_RUNNING)
		drop_sample(&thread->stop);
	return NULL;
}

/* A CPU's events see a thread leave for the last time after its exit, and that is no wait. */
static struct error *note_exit(struct timekeeper *keeper, const struct record *record, s32 tid)
{
	if (!event_has(record->event, SAMPLE_CPU))
		return NULL;
	if (keeper->ended.count == MOST_ENDED_THREADS)
		table_deinit(&keeper->ended);
	TRY_ALLOC(table_insert(&keeper->ended, (u32)tid));
	return NULL;
}

/* Any thread may call exec, and then takes the ID of the first, which has exited. */
static struct error *take_exec(struct timekeeper *keeper, const struct record *record)
{
	struct comm_record comm;

	TRY(comm_record_parse(record, &comm));
	table_remove(&keeper->ended, (u32)comm.tid);

	struct timed_thread *thread = table_get(&keeper->threads, (u32)comm.tid);

	if (thread)
		drop_samples(thread);
	return NULL;
}

static struct error *take_task(struct timekeeper *keeper, const struct record *record)
{
	struct timed_thread *thread;
	struct task_record task;

	TRY(task_record_parse(record, &task));
	TRY(forget_thread(keeper, task.tid, keeper->now));
	if (record->type == RECORD_EXIT)
		return note_exit(keeper, record, task.tid);
	table_remove(&keeper->ended, (u32)task.tid);
	if (time_is_missing(record->time) || !keeper->sources.has_switch_records)
		return NULL;
	TRY(find_thread(keeper, &(struct sample_id){ task.pid, task.tid, UINT32_MAX }, &thread));
	thread->state = THREAD_RUNNABLE;
	thread->since = record->time;
	thread->is_new = true;
	return NULL;
}

struct error *timekeeper_take(struct timekeeper *keeper, const struct record *record)
{
	if (!record->event)
		return NULL;
	if (record->time < FIRST_ARTIFICIAL_TIME)
		keeper->now = MAX(keeper->now, record->time);
	if (record->type == RECORD_SAMPLE)
		return take_sample(keeper, record);
	if (record_is_switch(record) && keeper->sources.has_switch_records)
		return take_switch(keeper, record);
	if (record->type == RECORD_FORK || record->type == RECORD_EXIT)
		return take_task(keeper, record);
	if (record->type == RECORD_COMM && record->misc & MISC_COMM_EXEC)
		return take_exec(keeper, record);
	return NULL;
}

static int compare_threads(const void *a, const void *b)
{
	const struct timed_thread *const *first = a, *const *second = b;

	return COMPARE((*first)->tid, (*second)->tid);
}

struct error *timekeeper_finish(struct timekeeper *keeper)
{
	AUTO_FREE VECTOR(struct timed_thread *) threads = {};

	table_for_each(slot, &keeper->threads)
		TRY_ALLOC(vector_push(&threads, slot->pointer));
	vector_sort(&threads, compare_threads);
	vector_for_each(thread, &threads)
		TRY(end_thread(keeper, *thread, keeper->now));
	timekeeper_deinit(keeper);
	return NULL;
}

void timekeeper_deinit(struct timekeeper *keeper)
{
	table_for_each(slot, &keeper->threads)
		thread_destroy(slot->pointer);
	table_deinit(&keeper->threads);
	table_deinit(&keeper->ended);
}
