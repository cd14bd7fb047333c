#include "tools/record/unwinding/stack_reader.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/table.h"
#include "events/host/host.h"
#include "tools/record/job_queue.h"
#include "tools/record/sample_clock.h"
#include "tools/record/unwinding/live_memory.h"

#define MAPS_INTERVAL (100 * NSEC_PER_MSEC)
/* How much reading may be done at once, on the credit of the time without any. */
#define BURST_TIME (20 * NSEC_PER_MSEC)
#define SHORT_SLICE (NSEC_PER_MSEC / 2)
/* Passes over the rings are quick until no reading has been needed for a while. */
#define QUICK_PACE NSEC_PER_MSEC
#define USUAL_PACE (4 * NSEC_PER_MSEC)
#define QUICK_TIME (50 * NSEC_PER_MSEC)
/* A thread without samples for so long is forgotten: its exit may have come before its last one. */
#define IDLE_TIME (60 * NSEC_PER_SEC)

/* It lasts until it is forgotten and its last request is released. */
struct watched_thread {
	struct stack_layout layout;
	u64 next_maps; /* when its mapping may be looked up again */
	u64 returned;  /* when it last came back to a CPU, by the samples' clock */
	u64 ticks;
	u64 sampled; /* when it last was, by the readings' clock */
	bool is_refused, is_forgotten;
	const struct stack_reading *older, *newer; /* its last readings; may be NULL */
	const struct stack_reading *whole_copy;	   /* the last that sufficed; may be NULL */
	struct reading_request *latest;		   /* of those not released */
};

struct stack_reader {
	/* The draining thread's. */
	struct reading_request *asked; /* newest first */
	struct sample_clock clock;
	u64 quick_until;
	u64 pass_began; /* when it brought its first sample; else 0 */

	/* The reading thread's. */
	struct job_queue thread;
	u64 rested_until;

	/* For these, and for the threads and requests. Nobody holds it during a system call. */
	pthread_mutex_t lock;
	pthread_cond_t answered;
	struct table threads; /* by tid */
	u64 next_sweep;

	struct reading_pool *pool;
	u64 tick;
	_Atomic u64 drained; /* all samples until about then have been asked for */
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

struct error *stack_reader_create(struct reading_pool *pool, u64 tick, struct stack_reader **reader)
{
	ask_for_short_slices();
	TRY_ALLOC(*reader = malloc(sizeof(**reader)));
	**reader = (struct stack_reader){ .lock = PTHREAD_MUTEX_INITIALIZER,
					  .answered = PTHREAD_COND_INITIALIZER,
					  .pool = pool,
					  .tick = tick };
	return NULL;
}

static void drop_readings(struct stack_reader *reader, struct watched_thread *thread)
{
	reading_pool_release(reader->pool, TAKE(thread->older));
	reading_pool_release(reader->pool, TAKE(thread->newer));
	reading_pool_release(reader->pool, TAKE(thread->whole_copy));
}

static void free_if_unused(struct stack_reader *reader, struct watched_thread *thread)
{
	if (!thread->is_forgotten || thread->latest)
		return;
	drop_readings(reader, thread);
	free(thread);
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

static void forget(struct stack_reader *reader, s32 tid)
{
	struct watched_thread *thread = find_thread(reader, tid);

	if (thread) {
		table_remove(&reader->threads, (u32)tid);
		thread->is_forgotten = true;
		free_if_unused(reader, thread);
	}
}

void stack_reader_forget(struct stack_reader *reader, s32 tid)
{
	pthread_mutex_lock(&reader->lock);
	forget(reader, tid);
	pthread_mutex_unlock(&reader->lock);
}

/* The rings are drained one by one, so a thread's samples do not come in order of time. */
static void link_request(struct watched_thread *thread, struct reading_request *request)
{
	struct reading_request **link = &thread->latest;

	request->copy->ticks = thread->ticks += request->is_tick;
	for (; *link && (*link)->time > request->time; link = &(*link)->earlier) {
		request->later = *link;
		request->copy->ticks -= (*link)->is_tick;
	}
	request->earlier = *link;
	*link = request;
	if (request->earlier)
		request->earlier->later = request;
}

static void end_wait(struct reading_request *request, u64 time)
{
	if (request && time > request->time)
		request->waited = MIN(request->waited, time - request->time);
}

static void add_request(struct stack_reader *reader, struct watched_thread *thread,
			struct reading_request *request)
{
	request->thread = thread;
	thread->sampled = MAX(thread->sampled, request->copy->began);
	link_request(thread, request);
	if (request->begins_wait && !request->later && thread->returned <= request->time)
		request->waited = UINT64_MAX;
	end_wait(request->earlier, request->time);
	request->bracket.reach = stack_layout_reach(&thread->layout);
	if (thread->is_refused || request->wants_no_reading ||
	    !stack_layout_needs_reading(&thread->layout, stack_reading_range(request->copy)))
		return;
	request->is_pending = true;
	request->next = reader->asked;
	reader->asked = request;
	reader->quick_until = request->copy->began + QUICK_TIME;
}

struct error *stack_reader_ask(struct stack_reader *reader, struct reading_request *request)
{
	request->copy->began = request->copy->ended =
		sample_clock_convert(&reader->clock, request->time, stack_reading_clock());
	reader->pass_began = reader->pass_began ?: stack_reading_clock();
	pthread_mutex_lock(&reader->lock);

	struct watched_thread *thread = watch_thread(reader, request->tid);

	if (thread)
		add_request(reader, thread, request);
	pthread_mutex_unlock(&reader->lock);
	TRY_ALLOC(thread);
	return NULL;
}

void stack_reader_note_return(struct stack_reader *reader, s32 tid, u64 time)
{
	pthread_mutex_lock(&reader->lock);

	struct watched_thread *thread = find_thread(reader, tid);

	if (thread) {
		thread->returned = MAX(thread->returned, time);
		end_wait(thread->latest, time);
	}
	pthread_mutex_unlock(&reader->lock);
}

u64 stack_reader_pace(const struct stack_reader *reader)
{
	return stack_reading_clock() < reader->quick_until ? QUICK_PACE : USUAL_PACE;
}

static struct stack_range find_mapping(s32 tid, u64 sp)
{
	AUTO_FREE mapping_ends ends = {};

	live_memory_list_mappings(tid, &ends);
	return live_memory_find_mapping(&ends, sp);
}

/* This and the next leave the lock for a while. */
static void update_mapping(struct stack_reader *reader, const struct reading_request *request)
{
	struct watched_thread *thread = request->thread;

	if (stack_layout_knows_mapping(&thread->layout, request->copy->start) ||
	    stack_reading_clock() < thread->next_maps)
		return;
	thread->next_maps = stack_reading_clock() + MAPS_INTERVAL;
	pthread_mutex_unlock(&reader->lock);

	struct stack_range mapping = find_mapping(request->tid, request->copy->start);

	pthread_mutex_lock(&reader->lock);
	thread->layout.mapping = mapping;
}

/* For a thread's newest request. NULL if there is nothing to read. */
static struct stack_reading *read_stack(struct stack_reader *reader,
					const struct reading_request *newest)
{
	struct watched_thread *thread = newest->thread;
	struct stack_range range = stack_reading_range(newest->copy);

	update_mapping(reader, newest);
	range.end = stack_layout_reading_end(&thread->layout, range);
	if (range.end <= range.start)
		return NULL;

	struct stack_reading *reading = reading_pool_get(reader->pool, range, thread->layout.hole);

	if (!reading)
		return NULL;
	reading->ticks = thread->ticks;
	pthread_mutex_unlock(&reader->lock);

	bool is_allowed = stack_reading_fill(reading, newest->tid);

	pthread_mutex_lock(&reader->lock);
	if (!is_allowed)
		reader->was_refused = thread->is_refused = true;
	if (!reading->bytes.size)
		reading_pool_release(reader->pool, TAKE(reading));
	return reading;
}

/* The reader may lag, so more than one reading can be later than the sample. */
static void answer(struct reading_request *request, const struct stack_reading *newest)
{
	const struct stack_reading *earlier[] = { request->thread->newer, request->thread->older };
	const struct stack_reading *before = NULL, *after = newest;

	for (size_t i = 0; i < ARRAY_SIZE(earlier) && earlier[i] && !before; i++) {
		if (earlier[i]->began >= request->copy->began)
			after = earlier[i];
		else
			before = earlier[i];
	}
	request->bracket.before.reading = reading_pool_share(before);
	request->bracket.after.reading = reading_pool_share(after);
	request->is_pending = false;
}

static bool still_waits(const struct reading_request *request, u64 time)
{
	return time - request->copy->began < request->waited;
}

/* Neither lost samples nor a pause can hide more than the longest reach from a count of ticks. */
static u64 bounded_age(const struct stack_reader *reader, u64 elapsed, u64 ticks, u64 uncounted)
{
	if (!reader->tick || elapsed > LONGEST_REACH)
		return elapsed;
	return MIN(elapsed, (ticks + 1) * reader->tick + uncounted);
}

/* For how long the thread may have run from its sample until `time`, when it had those ticks. */
static u64 age_at(const struct stack_reader *reader, const struct reading_request *request,
		  u64 time, u64 ticks)
{
	u64 drained = reader->drained, sampled = request->copy->began;

	for (const struct reading_request *later = request->later;
	     later && later->copy->began <= time; later = later->later)
		ticks = MAX(ticks, later->copy->ticks);
	return bounded_age(reader, time - MIN(time, sampled),
			   ticks - MIN(ticks, request->copy->ticks), time - MIN(time, drained));
}

static const struct reading_request *newest_of_thread(const struct reading_request *requests)
{
	const struct reading_request *newest = requests;

	for (const struct reading_request *other = requests; other; other = other->next) {
		if (other->thread == newest->thread && other->time > newest->time)
			newest = other;
	}
	return newest;
}

/* Answers the first request and all others of its thread, and returns the rest. */
static struct reading_request *serve_thread(struct stack_reader *reader,
					    struct reading_request *requests)
{
	const struct reading_request *last = newest_of_thread(requests);
	struct watched_thread *thread = last->thread;
	u64 now = stack_reading_clock();
	bool is_in_time = age_at(reader, last, now, thread->ticks) <= last->bracket.reach ||
			  still_waits(last, now);
	bool may_read =
		is_in_time && !thread->is_forgotten && reader->rested_until <= now + BURST_TIME;
	const struct stack_reading *newest = may_read ? read_stack(reader, last) : NULL;

	for (struct reading_request **link = &requests; *link;) {
		struct reading_request *request = *link;

		if (request->thread != thread) {
			link = &request->next;
			continue;
		}
		*link = request->next;
		answer(request, newest);
	}
	if (newest) {
		reading_pool_release(reader->pool, thread->older);
		thread->older = thread->newer;
		thread->newer = newest;
	}
	return requests;
}

static void serve_requests(void *context, void *requests)
{
	struct stack_reader *reader = context;
	u64 began = stack_reading_clock(), used = host_clock(CLOCK_THREAD_CPUTIME_ID);

	pthread_mutex_lock(&reader->lock);
	while (requests)
		requests = serve_thread(reader, requests);
	pthread_mutex_unlock(&reader->lock);
	pthread_cond_broadcast(&reader->answered);
	used = host_clock(CLOCK_THREAD_CPUTIME_ID) - used;
	reader->rested_until = MAX(reader->rested_until, began) + 2 * used;
}

void stack_reader_submit(struct stack_reader *reader)
{
	if (reader->pass_began)
		reader->drained = reader->pass_began;
	reader->pass_began = 0;
	if (reader->asked)
		job_queue_submit(&reader->thread, serve_requests, reader, TAKE(reader->asked));
}

/* The first of the thread's later copies that holds its outermost frame; may be NULL. */
static const struct stack_reading *next_whole_copy(const struct reading_request *request)
{
	u64 root = request->thread->layout.root, last = request->copy->began + LONGEST_REACH;

	for (const struct reading_request *later = request->later;
	     later && later->copy->began <= last; later = later->later) {
		struct stack_range range = stack_reading_range(later->copy);

		if (later->time > request->time && range.start < root && root <= range.end)
			return later->copy;
	}
	return NULL;
}

static struct witness witness_of(const struct stack_reader *reader,
				 const struct reading_request *request,
				 const struct stack_reading *reading)
{
	const struct stack_reading *sample = request->copy;

	if (!reading)
		return (struct witness){};

	u64 before = bounded_age(reader, sample->began - MIN(sample->began, reading->began),
				 sample->ticks - MIN(sample->ticks, reading->ticks), 0);

	return (struct witness){ reading, MAX(before, age_at(reader, request, reading->ended,
							     reading->ticks)) };
}

static void fall_back(struct stack_reader *reader, const struct reading_request *request,
		      struct witness *side, const struct stack_reading *copy)
{
	struct witness witness = witness_of(reader, request, copy);

	if (bracket_reaches(&request->bracket, *side) ||
	    !bracket_reaches(&request->bracket, witness))
		return;
	reading_pool_release(reader->pool, side->reading);
	reading_pool_share(copy);
	*side = witness;
}

static void lock_when_answered(struct stack_reader *reader, const struct reading_request *request)
{
	pthread_mutex_lock(&reader->lock);
	while (request->is_pending)
		pthread_cond_wait(&reader->answered, &reader->lock);
}

const struct bracket *stack_reader_await(struct stack_reader *reader,
					 struct reading_request *request)
{
	const struct watched_thread *thread = request->thread;
	struct bracket *bracket = &request->bracket;

	if (!thread)
		return bracket;
	lock_when_answered(reader, request);
	bracket->lone_reach = stack_layout_lone_reach(&thread->layout);
	bracket->is_restless = stack_layout_is_restless(&thread->layout);
	bracket->stood_still =
		bracket->after.reading && still_waits(request, bracket->after.reading->ended);
	bracket->before = witness_of(reader, request, bracket->before.reading);
	bracket->after = witness_of(reader, request, bracket->after.reading);
	if (thread->whole_copy && thread->whole_copy->began < request->copy->began)
		fall_back(reader, request, &bracket->before, thread->whole_copy);
	if (!bracket->stood_still && !bracket_reaches(bracket, bracket->after))
		fall_back(reader, request, &bracket->after, next_whole_copy(request));
	pthread_mutex_unlock(&reader->lock);
	return bracket;
}

static void drop_old_readings(struct stack_reader *reader, u64 now)
{
	table_for_each(slot, &reader->threads) {
		struct watched_thread *thread = slot->pointer;
		u64 last = MAX(thread->newer ? thread->newer->ended : 0,
			       thread->whole_copy ? thread->whole_copy->ended : 0);

		if (last + LONGEST_REACH < now)
			drop_readings(reader, thread);
	}
	reader->next_sweep = now + LONGEST_REACH;
}

static void forget_idle_threads(struct stack_reader *reader, u64 now)
{
	AUTO_FREE VECTOR(s32) idle = {};

	table_for_each(slot, &reader->threads) {
		const struct watched_thread *thread = slot->pointer;

		if (!thread->latest && thread->sampled + IDLE_TIME < now &&
		    !vector_push(&idle, (s32)slot->key))
			break;
	}
	vector_for_each(tid, &idle)
		forget(reader, *tid);
}

static void learn(struct stack_reader *reader, const struct reading_request *request,
		  const struct unwinding_outcome *outcome)
{
	struct watched_thread *thread = request->thread;

	stack_layout_learn(&thread->layout, outcome,
			   reader->tick ? (request->copy->ticks + 1) * reader->tick :
					  request->copy->began);
	if (outcome->stack.end != STACK_COMPLETE || outcome->copy_was_short)
		return;
	reading_pool_release(reader->pool, thread->whole_copy);
	thread->whole_copy = reading_pool_share(request->copy);
}

void stack_reader_release(struct stack_reader *reader, struct reading_request *request,
			  const struct unwinding_outcome *outcome)
{
	struct watched_thread *thread = request->thread;

	if (!thread)
		return;
	lock_when_answered(reader, request);
	if (outcome && outcome->stack.count)
		learn(reader, request, outcome);
	reading_pool_release(reader->pool, request->bracket.before.reading);
	reading_pool_release(reader->pool, request->bracket.after.reading);
	if (request->earlier)
		request->earlier->later = request->later;
	*(request->later ? &request->later->earlier : &thread->latest) = request->earlier;
	free_if_unused(reader, thread);
	if (request->copy->began >= reader->next_sweep) {
		drop_old_readings(reader, request->copy->began);
		forget_idle_threads(reader, request->copy->began);
	}
	pthread_mutex_unlock(&reader->lock);
}

bool stack_reader_was_refused(const struct stack_reader *reader)
{
	return reader->was_refused;
}
