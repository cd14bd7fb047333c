#include "tools/record/unwinding/stack_reader.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/table.h"
#include "events/host/host.h"
#include "events/host/process.h"
#include "tools/record/job_queue.h"

#define MAPS_INTERVAL (100 * NSEC_PER_MSEC)
/* How much reading may be done at once, on the credit of the time without any. */
#define BURST_TIME (20 * NSEC_PER_MSEC)
/* The two clocks may drift apart by one part in so many. */
#define DRIFT_RATIO 4096
#define SHORT_SLICE (NSEC_PER_MSEC / 2)

struct watched_thread {
	struct stack_layout layout;
	u64 next_maps; /* when its mapping may be looked up again */
	bool is_refused;
	const struct stack_reading *older, *newer; /* its last readings; may be NULL */
};

struct stack_reader {
	/* The draining thread's. */
	struct reading_request *asked; /* newest first */
	s64 clock_offset;	       /* the readings' clock less the samples' */
	u64 offset_checked;

	/* The reading thread's. */
	struct job_queue thread;
	u64 rested_until, next_sweep;

	/* For these, and for each request's is_pending. Nobody holds it during a system call. */
	pthread_mutex_t lock;
	pthread_cond_t answered;
	struct table threads; /* by tid */
	struct reading_pool pool;

	atomic_bool was_refused;
};

/*
 * Since Linux 6.12, a thread that asks for short time slices preempts others when it wakes, and
 * gets no larger a share for it. The threads that it starts inherit that.
 */
static void ask_for_short_slices(void)
{
	struct {
		u32 size, policy;
		u64 flags;
		s32 nice;
		u32 priority;
		u64 runtime, deadline, period;
	} attr = {};

	if (syscall(SYS_sched_getattr, 0, &attr, sizeof(attr), 0) != 0 ||
	    attr.policy != SCHED_OTHER)
		return;
	attr.runtime = SHORT_SLICE;
	syscall(SYS_sched_setattr, 0, &attr, 0);
}

struct error *stack_reader_create(struct stack_reader **reader)
{
	ask_for_short_slices();
	TRY_ALLOC(*reader = malloc(sizeof(**reader)));
	**reader = (struct stack_reader){ .lock = PTHREAD_MUTEX_INITIALIZER,
					  .answered = PTHREAD_COND_INITIALIZER };
	return NULL;
}

static void drop_readings(struct stack_reader *reader, struct watched_thread *thread)
{
	reading_pool_release(&reader->pool, TAKE(thread->older));
	reading_pool_release(&reader->pool, TAKE(thread->newer));
}

void stack_reader_destroy(struct stack_reader *reader)
{
	if (!reader)
		return;
	job_queue_deinit(&reader->thread);
	table_for_each(slot, &reader->threads) {
		drop_readings(reader, slot->pointer);
		free(slot->pointer);
	}
	table_deinit(&reader->threads);
	reading_pool_deinit(&reader->pool);
	free(reader);
}

static struct watched_thread *find_thread(const struct stack_reader *reader, s32 tid)
{
	return table_get(&reader->threads, (u32)tid);
}

static struct watched_thread *watch_thread(struct stack_reader *reader, s32 tid)
{
	struct watched_thread *thread = find_thread(reader, tid);

	if (thread)
		return thread;
	thread = calloc(1, sizeof(*thread));

	struct table_slot *slot = thread ? table_insert(&reader->threads, (u32)tid) : NULL;

	if (slot)
		return slot->pointer = thread;
	free(thread);
	return NULL;
}

void stack_reader_forget(struct stack_reader *reader, s32 tid)
{
	pthread_mutex_lock(&reader->lock);

	struct watched_thread *thread = find_thread(reader, tid);

	if (thread) {
		drop_readings(reader, thread);
		table_remove(&reader->threads, (u32)tid);
		free(thread);
	}
	pthread_mutex_unlock(&reader->lock);
}

/*
 * The samples' clock cannot be read from user space. The sample that reaches us soonest gives the
 * best bound on its distance from ours.
 */
static u64 on_reader_clock(struct stack_reader *reader, u64 time)
{
	u64 now = stack_reading_clock();
	s64 bound = now - time;

	if (reader->offset_checked)
		reader->clock_offset += (now - reader->offset_checked) / DRIFT_RATIO;
	if (!reader->offset_checked || bound < reader->clock_offset)
		reader->clock_offset = bound;
	reader->offset_checked = now;
	return time + reader->clock_offset;
}

struct error *stack_reader_ask(struct stack_reader *reader, struct reading_request *request)
{
	request->bracket.time = on_reader_clock(reader, request->time);
	pthread_mutex_lock(&reader->lock);

	const struct watched_thread *thread = watch_thread(reader, request->tid);

	if (thread && !thread->is_refused &&
	    stack_layout_needs_reading(&thread->layout, request->copy)) {
		request->bracket.reach = stack_layout_reach(&thread->layout);
		request->bracket.is_restless = stack_layout_is_restless(&thread->layout);
		request->is_pending = true;
		request->next = reader->asked;
		reader->asked = request;
	}
	pthread_mutex_unlock(&reader->lock);
	TRY_ALLOC(thread);
	return NULL;
}

/* A reading must not run on into other memory, where it would bring in the pages of files. */
static struct address_range find_mapping(s32 tid, u64 sp)
{
	CLEANUP(arena_deinit) struct arena arena = {};
	struct text maps = process_read_maps(tid, &arena);
	struct mmap_record mapping;
	/* A stack may grow down into the gap below it. */
	struct address_range range = {};

	while (range.end <= sp && process_next_mapping(&maps, &arena, &mapping))
		range = (struct address_range){ range.end, mapping.start + mapping.length };
	return range;
}

/* This and the next leave the lock for a while, and the thread may be forgotten meanwhile. */
static struct watched_thread *find_thread_and_mapping(struct stack_reader *reader, s32 tid, u64 sp)
{
	struct watched_thread *thread = find_thread(reader, tid);

	if (!thread || stack_layout_knows_mapping(&thread->layout, sp) ||
	    stack_reading_clock() < thread->next_maps)
		return thread;
	thread->next_maps = stack_reading_clock() + MAPS_INTERVAL;
	pthread_mutex_unlock(&reader->lock);

	struct address_range mapping = find_mapping(tid, sp);

	pthread_mutex_lock(&reader->lock);
	thread = find_thread(reader, tid);
	if (thread)
		thread->layout.mapping = mapping;
	return thread;
}

/* For a thread's newest request. NULL if there is nothing to read. */
static struct stack_reading *read_stack(struct stack_reader *reader,
					const struct reading_request *newest)
{
	s32 tid = newest->tid;
	struct watched_thread *thread = find_thread_and_mapping(reader, tid, newest->copy.start);
	struct address_range range = {
		newest->copy.start,
		thread ? stack_layout_reading_end(&thread->layout, newest->copy) : 0
	};

	if (range.end <= range.start)
		return NULL;

	struct stack_reading *reading = reading_pool_get(&reader->pool, range, thread->layout.hole);

	if (!reading)
		return NULL;
	pthread_mutex_unlock(&reader->lock);

	bool is_allowed = stack_reading_fill(reading, tid);

	pthread_mutex_lock(&reader->lock);
	thread = is_allowed ? NULL : find_thread(reader, tid);
	if (thread)
		reader->was_refused = thread->is_refused = true;
	return reading;
}

/* The reader may lag, so more than one reading can be later than the sample. */
static void answer(struct reading_request *request, const struct watched_thread *thread,
		   const struct stack_reading *newest)
{
	const struct stack_reading *earlier[] = { thread ? thread->newer : NULL,
						  thread ? thread->older : NULL };
	const struct stack_reading *before = NULL, *after = newest;

	for (size_t i = 0; i < ARRAY_SIZE(earlier) && earlier[i] && !before; i++) {
		if (earlier[i]->began >= request->bracket.time)
			after = earlier[i];
		else
			before = earlier[i];
	}
	request->bracket.before = reading_pool_share(before);
	request->bracket.after = reading_pool_share(after);
	request->is_pending = false;
}

/* Answers the first request and all others of its thread, and returns the rest. */
static struct reading_request *serve_thread(struct stack_reader *reader,
					    struct reading_request *requests)
{
	s32 tid = requests->tid;
	u64 now = stack_reading_clock();
	bool may_read = now - requests->bracket.time <= requests->bracket.reach &&
			reader->rested_until <= now + BURST_TIME;
	const struct stack_reading *newest = may_read ? read_stack(reader, requests) : NULL;
	struct watched_thread *thread = find_thread(reader, tid);

	for (struct reading_request **link = &requests; *link;) {
		struct reading_request *request = *link;

		if (request->tid != tid) {
			link = &request->next;
			continue;
		}
		*link = request->next;
		answer(request, thread, newest);
	}
	if (thread && newest) {
		reading_pool_release(&reader->pool, thread->older);
		thread->older = thread->newer;
		thread->newer = TAKE(newest);
	}
	reading_pool_release(&reader->pool, newest);
	return requests;
}

static void drop_old_readings(struct stack_reader *reader, u64 now)
{
	table_for_each(slot, &reader->threads) {
		struct watched_thread *thread = slot->pointer;

		if (thread->newer && now - thread->newer->ended > LONGEST_REACH)
			drop_readings(reader, thread);
	}
	reader->next_sweep = now + LONGEST_REACH;
}

static void serve_requests(void *context, void *requests)
{
	struct stack_reader *reader = context;
	u64 began = stack_reading_clock(), used = host_clock(CLOCK_THREAD_CPUTIME_ID);

	pthread_mutex_lock(&reader->lock);
	if (began >= reader->next_sweep)
		drop_old_readings(reader, began);
	while (requests)
		requests = serve_thread(reader, requests);
	pthread_mutex_unlock(&reader->lock);
	pthread_cond_broadcast(&reader->answered);
	used = host_clock(CLOCK_THREAD_CPUTIME_ID) - used;
	reader->rested_until = MAX(reader->rested_until, began) + 2 * used;
}

void stack_reader_submit(struct stack_reader *reader)
{
	if (reader->asked)
		job_queue_submit(&reader->thread, serve_requests, reader, TAKE(reader->asked));
}

const struct bracket *stack_reader_await(struct stack_reader *reader,
					 const struct reading_request *request)
{
	pthread_mutex_lock(&reader->lock);
	while (request->is_pending)
		pthread_cond_wait(&reader->answered, &reader->lock);
	pthread_mutex_unlock(&reader->lock);
	return &request->bracket;
}

void stack_reader_release(struct stack_reader *reader, struct reading_request *request,
			  const struct unwinding_outcome *outcome)
{
	const struct bracket *bracket = stack_reader_await(reader, request);

	pthread_mutex_lock(&reader->lock);

	struct watched_thread *thread = find_thread(reader, request->tid);

	if (thread && outcome && outcome->stack.count)
		stack_layout_learn(&thread->layout, outcome, bracket->time);
	reading_pool_release(&reader->pool, bracket->before);
	reading_pool_release(&reader->pool, bracket->after);
	pthread_mutex_unlock(&reader->lock);
}

size_t stack_reader_size(const struct stack_reader *reader)
{
	return reader->pool.size;
}

bool stack_reader_was_refused(const struct stack_reader *reader)
{
	return reader->was_refused;
}
