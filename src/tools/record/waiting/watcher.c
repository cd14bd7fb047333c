#include "tools/record/waiting/watcher.h"

#include <errno.h>

#include "events/host/cgroups.h"
#include "events/host/process.h"
#include "events/open.h"
#include "pipeline/thread_table.h"
#include "pipeline/timekeeper.h"
#include "tools/record/unwinding/live_memory.h"
#include "tools/record/waiting/blocked_thread.h"

/* How often we look at the threads while the kernel takes no samples of switches. */
#define LOOK_INTERVAL (2 * NSEC_PER_MSEC)
/* Reading stacks takes at most one part in so many of a CPU. */
#define READING_SHARE 4
/* How much may be done at once, on the credit of the time without any. */
#define LONGEST_LOOK (2 * NSEC_PER_MSEC)
#define LARGEST_STACK (256 * KIB)
/* A CPU's events see a thread leave for the last time after its exit, within so long. */
#define EXIT_GRACE (5 * NSEC_PER_SEC)
/*
 * The budget for the kernel's samples: one in so long, and so many at once. One that copies more
 * than the usual size counts for more.
 */
#define SAMPLE_COST (NSEC_PER_SEC / 4000)
#define USUAL_COPY_SIZE (16 * KIB)
#define LARGEST_BURST 400

/* The rings are drained one by one, so only the times tell which record is the latest. */
struct watched_thread {
	s32 pid, tid;
	u32 cpu;
	u64 born, exited; /* an ID is used again after a fork, or by another thread's exec */
	u64 woke, left, sampled;
	bool is_runnable; /* since it left */
	bool is_queued;
	struct stack_range mapping; /* that held its stack at the last reading */

	struct {
		u64 began, ended;
		struct resting_place place;
		struct buffer stack;
	} reading; /* that waits to be confirmed, if it has ended */
};

struct wait_watcher {
	struct destination destination;
	struct wait_watcher_options options;
	struct destination *next;
	const struct event *event;
	struct composer out;

	struct table threads;	 /* by tid */
	VECTOR(s32) queue, read; /* that may need a reading, and that have one */
	u64 looked, next_sweep;	 /* on the samples' clock */
	u64 rested, paid;	 /* when readings and samples are paid for, on the monotonic one */
	u64 samples;
	bool is_paused, is_over_budget, was_refused, has_written;

	struct {
		s32 pid;
		u64 read; /* when, on the samples' clock */
		mapping_ends ends;
	} maps; /* of the process that was last looked at */
	u8 scratch[LARGEST_STACK];
};

static u64 sample_clock(const struct wait_watcher *watcher)
{
	return host_clock(watcher->event->attr.clockid);
}

static bool has_exited(const struct watched_thread *thread)
{
	return thread->exited > thread->born;
}

static bool is_waiting(const struct watched_thread *thread)
{
	return thread->left > MAX(thread->woke, thread->born) && !has_exited(thread);
}

static bool needs_reading(const struct watched_thread *thread)
{
	return is_waiting(thread) && !thread->is_runnable && thread->sampled <= thread->woke;
}

static struct error *find_thread(struct wait_watcher *watcher, const struct sample_id *id,
				 struct watched_thread **thread)
{
	TRY_ALLOC(*thread = thread_entry(&watcher->threads, id->tid, sizeof(**thread)));
	(*thread)->pid = id->pid;
	(*thread)->tid = id->tid;
	return NULL;
}

static void thread_destroy(struct watched_thread *thread)
{
	if (thread)
		buffer_deinit(&thread->reading.stack);
	free(thread);
}

static struct error *enqueue(struct wait_watcher *watcher, struct watched_thread *thread)
{
	const number_set *cpus = watcher->options.coverage->cpus;

	if (thread->is_queued || !needs_reading(thread) || watcher->is_paused ||
	    (cpus && !number_set_has(cpus, thread->cpu)))
		return NULL;
	TRY_ALLOC(vector_push(&watcher->queue, thread->tid));
	thread->is_queued = true;
	return NULL;
}

static struct error *note_state(struct wait_watcher *watcher, const struct sample_id *id,
				enum thread_state state)
{
	struct watched_thread *thread;

	TRY(find_thread(watcher, id, &thread));
	if (id->time >= thread->reading.began && id->time <= thread->reading.ended)
		thread->reading.ended = 0;
	if (state == THREAD_RUNNING) {
		thread->woke = MAX(thread->woke, id->time);
	} else if (id->time > thread->left) {
		thread->left = id->time;
		thread->cpu = id->cpu;
		thread->is_runnable = state == THREAD_RUNNABLE;
	}
	return enqueue(watcher, thread);
}

static u64 cost_of(const struct record *record)
{
	struct sample sample;
	size_t copied = sample_parse(record, &sample) ? sample.user_stack.size : 0;

	return SAMPLE_COST * MAX(copied, USUAL_COPY_SIZE) / USUAL_COPY_SIZE;
}

/* The entry outlasts the exit, as other rings may still bring older records of the thread. */
static struct error *follow_task(struct wait_watcher *watcher, const struct record *record)
{
	struct watched_thread *thread;
	struct task_record task;
	struct sample_id id;

	sample_id_parse(record, &id);
	if (record->type == RECORD_FORK) {
		TRY(task_record_parse(record, &task));
		id.pid = task.pid;
		id.tid = task.tid;
	}
	if (id.tid <= 0)
		return NULL;
	TRY(find_thread(watcher, &id, &thread));
	thread->mapping = (struct stack_range){};
	if (record->type == RECORD_EXIT) {
		thread->exited = MAX(thread->exited, id.time);
		thread->reading.ended = 0;
	} else {
		thread->born = MAX(thread->born, id.time);
	}
	return enqueue(watcher, thread);
}

static struct error *follow(struct wait_watcher *watcher, const struct record *record)
{
	bool is_switch_sample = record->type == RECORD_SAMPLE && record->event == watcher->event;
	struct watched_thread *thread;
	struct sample_id id;

	if (record->type == RECORD_FORK || record->type == RECORD_EXIT ||
	    (record->type == RECORD_COMM && record->misc & MISC_COMM_EXEC))
		return follow_task(watcher, record);
	if (!is_switch_sample && !record_is_switch(record))
		return NULL;
	watcher->paid += is_switch_sample ? cost_of(record) : 0;
	sample_id_parse(record, &id);
	if (id.tid <= 0)
		return NULL;
	if (record_is_switch(record))
		return note_state(watcher, &id, switch_record_state(record));
	TRY(find_thread(watcher, &id, &thread));
	thread->sampled = MAX(thread->sampled, id.time);
	return NULL;
}

static struct error *write_records(struct destination *destination, struct bytes records)
{
	struct wait_watcher *watcher = container_of(destination, struct wait_watcher, destination);
	struct record record;

	for (struct bytes rest = records; records_next(&rest, watcher->options.events, &record);)
		TRY(follow(watcher, &record));
	return destination_write(watcher->next, records);
}

static struct error *commit(struct destination *destination, unsigned int steps)
{
	struct wait_watcher *watcher = container_of(destination, struct wait_watcher, destination);

	return destination_commit(watcher->next, steps);
}

static struct error *write_reading(struct wait_watcher *watcher, struct watched_thread *thread)
{
	enum arch arch = watcher->options.selection->host->arch;
	struct sample_id id = { thread->pid, thread->tid, thread->cpu, thread->reading.began };
	CLEANUP(buffer_deinit) struct buffer bytes = thread->reading.stack;
	struct stopped_stack stack = { resting_place_registers(arch, thread->reading.place),
				       buffer_bytes(&bytes) };

	thread->reading.stack = (struct buffer){};
	if (!thread->reading.ended)
		return enqueue(watcher, thread);
	thread->reading.ended = 0;
	thread->sampled = MAX(thread->sampled, id.time);
	watcher->out.out.size = 0;
	watcher->has_written = true;
	watcher->samples++;
	compose_switch_sample(&watcher->out, watcher->event, id, 1, arch, thread->reading.place);
	TRY(composer_check(&watcher->out));
	return unwinding_stage_write_stopped(watcher->options.unwinding,
					     buffer_bytes(&watcher->out.out), &stack);
}

/* One look at a process's mappings serves all of its threads that were blocked by then. */
static size_t readable_size(struct wait_watcher *watcher, struct watched_thread *thread, u64 sp)
{
	typeof(watcher->maps) *maps = &watcher->maps;

	if (sp < thread->mapping.start || sp >= thread->mapping.end) {
		if (maps->pid != thread->pid || maps->read <= thread->left) {
			maps->pid = thread->pid;
			maps->read = sample_clock(watcher);
			live_memory_list_mappings(thread->tid, &maps->ends);
		}
		thread->mapping = live_memory_find_mapping(&maps->ends, sp);
	}
	return thread->mapping.end ? MIN(thread->mapping.end - sp, LARGEST_STACK) : 0;
}

static struct error *read_thread(struct wait_watcher *watcher, struct watched_thread *thread)
{
	struct resting_place *place = &thread->reading.place;

	thread->reading.began = sample_clock(watcher);
	if (!thread_find_resting_place(thread->pid, thread->tid, place)) {
		watcher->was_refused |= errno == EPERM || errno == EACCES;
		return NULL;
	}
	thread->reading.stack.size = 0;
	buffer_append(&thread->reading.stack, watcher->scratch,
		      live_memory_read(thread->tid, place->sp, watcher->scratch,
				       readable_size(watcher, thread, place->sp)));
	thread->reading.ended = sample_clock(watcher);
	TRY(buffer_check(&thread->reading.stack));
	TRY_ALLOC(vector_push(&watcher->read, thread->tid));
	return NULL;
}

/* Those that have been in the queue for longest come first, so each gets its turn. */
static struct error *read_queued(struct wait_watcher *watcher, u64 began)
{
	size_t done = 0;

	if (!watcher->queue.count || began < watcher->rested)
		return NULL;

	u64 credit = MIN((began - watcher->rested) / READING_SHARE, LONGEST_LOOK);
	u64 used = host_clock(CLOCK_THREAD_CPUTIME_ID);

	while (done < watcher->queue.count && host_clock(CLOCK_MONOTONIC) - began <= credit) {
		struct watched_thread *thread =
			table_get(&watcher->threads, (u32)watcher->queue.items[done++]);

		if (!thread || !thread->is_queued)
			continue;
		thread->is_queued = false;
		if (needs_reading(thread))
			TRY(read_thread(watcher, thread));
	}
	watcher->queue.count -= done;
	memmove(watcher->queue.items, watcher->queue.items + done,
		watcher->queue.count * sizeof(*watcher->queue.items));
	used = host_clock(CLOCK_THREAD_CPUTIME_ID) - used;
	watcher->rested = began - READING_SHARE * credit + READING_SHARE * used;
	return NULL;
}

/* The event stays off until half of a burst has been earned back. */
static struct error *keep_to_budget(struct wait_watcher *watcher, u64 now)
{
	u64 allowance = LARGEST_BURST * SAMPLE_COST / (watcher->is_over_budget ? 2 : 1);

	watcher->paid = MAX(watcher->paid, now);
	if (watcher->is_paused || (watcher->paid - now > allowance) == watcher->is_over_budget)
		return NULL;
	watcher->is_over_budget = !watcher->is_over_budget;
	return event_enable(watcher->options.switches, !watcher->is_over_budget);
}

static struct error *write_readings(struct wait_watcher *watcher)
{
	watcher->looked = sample_clock(watcher);
	while (watcher->read.count) {
		struct watched_thread *thread = table_get(
			&watcher->threads, (u32)watcher->read.items[--watcher->read.count]);

		if (thread)
			TRY(write_reading(watcher, thread));
	}
	return NULL;
}

/* A whole pass lies between the last look and now, so all records from before it have come. */
static struct error *forget_exited(struct wait_watcher *watcher)
{
	AUTO_FREE VECTOR(struct watched_thread *) gone = {};

	if (watcher->looked < watcher->next_sweep)
		return NULL;
	watcher->next_sweep = watcher->looked + EXIT_GRACE;
	table_for_each(slot, &watcher->threads) {
		struct watched_thread *thread = slot->pointer;

		if (has_exited(thread) && thread->exited + EXIT_GRACE < watcher->looked)
			TRY_ALLOC(vector_push(&gone, thread));
	}
	vector_for_each(thread, &gone) {
		table_remove(&watcher->threads, (u32)(*thread)->tid);
		thread_destroy(*thread);
	}
	return NULL;
}

struct error *wait_watcher_look(struct wait_watcher *watcher, bool *wrote)
{
	if (!watcher)
		return NULL;
	TRY(keep_to_budget(watcher, host_clock(CLOCK_MONOTONIC)));
	TRY(forget_exited(watcher));
	TRY(write_readings(watcher));
	*wrote |= watcher->has_written;
	watcher->has_written = false;
	return read_queued(watcher, host_clock(CLOCK_MONOTONIC));
}

struct error *wait_watcher_stop(struct wait_watcher *watcher)
{
	return watcher ? write_readings(watcher) ?: wait_watcher_describe(watcher) : NULL;
}

u64 wait_watcher_deadline(const struct wait_watcher *watcher)
{
	if (!watcher)
		return NEVER;

	bool kernel_samples =
		!(watcher->event->attr.flags & ATTR_EXCLUDE_KERNEL) && !watcher->is_over_budget;

	if ((kernel_samples || watcher->is_paused) && !watcher->queue.count && !watcher->read.count)
		return NEVER;
	return host_clock(CLOCK_MONOTONIC) + LOOK_INTERVAL;
}

static struct error *write_switch_out(struct wait_watcher *watcher, struct sample_id id,
				      bool is_runnable)
{
	watcher->out.out.size = 0;
	watcher->has_written = true;
	compose_switch(&watcher->out, watcher->event, id,
		       is_runnable ? THREAD_RUNNABLE : THREAD_BLOCKED, 0);
	return destination_take(watcher->next, &watcher->out);
}

/* `chosen` is NULL if all of its threads count. */
static struct error *find_blocked(struct wait_watcher *watcher, s32 pid, const number_set *chosen)
{
	AUTO_FREE number_set tids = {};

	TRY(process_list_threads(pid, &tids));
	vector_for_each(tid, &tids) {
		/* The time comes first, so that the kernel's record of a return is later. */
		struct sample_id id = { pid, *tid, .time = sample_clock(watcher) };

		if ((chosen && !number_set_has(chosen, *tid)) || !thread_is_blocked(*tid, &id.cpu))
			continue;
		TRY(note_state(watcher, &id, THREAD_BLOCKED));
		TRY(write_switch_out(watcher, id, false));
	}
	return NULL;
}

struct error *wait_watcher_start(struct wait_watcher *watcher, const struct target *target)
{
	AUTO_FREE number_set all = {};
	AUTO_FREE number_set members = {};

	if (!watcher || target->kind == TARGET_COMMAND || !process_numbers_are_ours())
		return NULL;

	const char *cgroup = watcher->options.switches->cgroup;
	const number_set *chosen = cgroup		  ? &members :
				   target_is_cpus(target) ? NULL :
							    &target->threads;

	if (cgroup)
		TRY(cgroup_list_threads(watcher->options.selection->host, cgroup, &members));
	if (target_is_cpus(target))
		TRY(process_list_all(&all));
	vector_for_each(pid, target_is_cpus(target) ? &all : &target->processes)
		TRY(find_blocked(watcher, *pid, chosen));
	return NULL;
}

/* For a wait that readers will take for a new one. */
static struct error *ask_again(struct wait_watcher *watcher, struct watched_thread *thread)
{
	thread->sampled = thread->reading.ended = 0;
	return enqueue(watcher, thread);
}

struct error *wait_watcher_describe(struct wait_watcher *watcher)
{
	if (!watcher)
		return NULL;
	table_for_each(slot, &watcher->threads) {
		struct watched_thread *thread = slot->pointer;
		struct sample_id id = { thread->pid, thread->tid, thread->cpu, watcher->looked };

		if (!is_waiting(thread))
			continue;
		TRY(write_switch_out(watcher, id, thread->is_runnable));
		TRY(ask_again(watcher, thread));
	}
	return NULL;
}

struct error *wait_watcher_pause(struct wait_watcher *watcher, bool pauses)
{
	bool resumes = watcher->is_paused && !pauses;

	TRY(coverage_stage_pause(watcher->options.coverage, pauses, sample_clock(watcher)));
	watcher->is_paused = pauses;
	watcher->is_over_budget = false;
	table_for_each(slot, &watcher->threads) {
		struct watched_thread *thread = slot->pointer;

		if (resumes)
			TRY(ask_again(watcher, thread));
	}
	return NULL;
}

u64 wait_watcher_samples(const struct wait_watcher *watcher)
{
	return watcher ? watcher->samples : 0;
}

struct error *wait_watcher_create(const struct wait_watcher_options *options,
				  struct wait_watcher **result)
{
	struct wait_watcher *watcher = calloc(1, sizeof(*watcher));

	TRY_ALLOC(*result = watcher);
	watcher->destination = (struct destination){ write_records, commit };
	watcher->options = *options;
	watcher->next = unwinding_stage_destination(options->unwinding);
	watcher->event = events_find(options->events, options->switches->instances.items[0].id);
	watcher->paid = host_clock(CLOCK_MONOTONIC);
	watcher->is_paused = options->coverage->is_paused;
	return NULL;
}

void wait_watcher_destroy(struct wait_watcher *watcher)
{
	if (!watcher)
		return;
	if (watcher->was_refused)
		log_warning(watcher->options.log,
			    "some waits have no stacks, as we may not read the process's memory; "
			    "that takes the right to trace it (see kernel.yama.ptrace_scope)");
	table_for_each(slot, &watcher->threads)
		thread_destroy(slot->pointer);
	table_deinit(&watcher->threads);
	vector_deinit(&watcher->queue);
	vector_deinit(&watcher->read);
	vector_deinit(&watcher->maps.ends);
	composer_deinit(&watcher->out);
	free(watcher);
}

struct destination *wait_watcher_destination(struct wait_watcher *watcher)
{
	return &watcher->destination;
}
