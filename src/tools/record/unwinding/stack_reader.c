#include "tools/record/unwinding/stack_reader.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/table.h"
#include "events/host/host.h"
#include "events/host/process.h"
#include "tools/record/job_queue.h"
#include "tools/record/unwinding/live_memory.h"

/* A reading begins this far before the end of the copy, so that the two can be compared. */
#define OVERLAP_SIZE (16 * KIB)
#define READING_SIZE_MAX (4 * MIB)
/* A mapping that goes on for longer than that is a heap, with the small stacks of fibers in it. */
#define FIBER_READING_SIZE (256 * KIB)
/* What the outermost frame may read above its stack pointer. */
#define ROOT_FRAME_SIZE 256
#define MAPS_INTERVAL (100 * NSEC_PER_MSEC)
#define USUAL_REACH (10 * NSEC_PER_MSEC)
#define LONGEST_REACH (100 * NSEC_PER_MSEC)
#define STEADY_TIME_PER_REACH 4
/* How much reading may be done at once, on the credit of the time without any. */
#define BURST_TIME (20 * NSEC_PER_MSEC)
/* The two clocks may drift apart by one part in so many. */
#define DRIFT_RATIO 4096
#define SHORT_SLICE (NSEC_PER_MSEC / 2)
#define KEPT_READINGS 2

struct shared_reading {
	struct stack_reading reading;
	size_t references, capacity;
	u8 bytes[];
};

struct watched_thread {
	u64 root;	     /* the stack pointer of the latest outermost frame */
	bool root_is_steady; /* the last two were the same, so it does not switch stacks */
	bool copy_sufficed;  /* for the latest stack */
	bool is_refused;
	u64 steady_since, steady_until; /* its readings have named the same callers; 0 if not */

	u64 mapping_start, mapping_end;		      /* of the memory that held its stack */
	u64 next_maps;				      /* when that may be looked up again */
	struct shared_reading *recent[KEPT_READINGS]; /* oldest first; may be NULL */
};

struct stack_reader {
	/* The draining thread's. */
	struct reading_request *asked;
	s64 clock_offset; /* the reader's clock less the samples' */
	u64 offset_checked;

	/* The reading thread's. */
	struct job_queue thread;
	u64 rested_until, next_sweep;

	pthread_mutex_t lock; /* for the threads, the references and each request's is_pending */
	pthread_cond_t answered;
	struct table threads; /* by tid */
	atomic_size_t size;
	atomic_bool was_refused;
};

static u64 reader_clock(void)
{
	return host_clock(CLOCK_MONOTONIC_RAW);
}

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

static const struct stack_reading *share(struct shared_reading *shared)
{
	if (!shared)
		return NULL;
	shared->references++;
	return &shared->reading;
}

static void unshare_reading(struct stack_reader *reader, const struct stack_reading *reading)
{
	if (!reading)
		return;

	struct shared_reading *shared = container_of(reading, struct shared_reading, reading);

	if (--shared->references)
		return;
	reader->size -= shared->capacity;
	free(shared);
}

/* Adds a reading, or with NULL just drops the oldest. */
static void push_recent(struct stack_reader *reader, struct watched_thread *thread,
			struct shared_reading *newest)
{
	if (thread->recent[0])
		unshare_reading(reader, &thread->recent[0]->reading);
	thread->recent[0] = thread->recent[1];
	thread->recent[1] = newest;
	share(newest);
}

static void drop_recent(struct stack_reader *reader, struct watched_thread *thread)
{
	for (size_t i = 0; i < KEPT_READINGS; i++)
		push_recent(reader, thread, NULL);
}

void stack_reader_destroy(struct stack_reader *reader)
{
	if (!reader)
		return;
	job_queue_deinit(&reader->thread);
	table_for_each(slot, &reader->threads) {
		drop_recent(reader, slot->pointer);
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

void stack_reader_forget(struct stack_reader *reader, s32 tid)
{
	pthread_mutex_lock(&reader->lock);

	struct watched_thread *thread = find_thread(reader, tid);

	if (thread) {
		drop_recent(reader, thread);
		table_remove(&reader->threads, (u32)tid);
		free(thread);
	}
	pthread_mutex_unlock(&reader->lock);
}

/* Just above the outermost frame of the stack that holds `sp`, or 0 if that is not known. */
static u64 known_top(const struct watched_thread *thread, u64 sp)
{
	bool is_known = thread->root_is_steady && thread->root - sp <= READING_SIZE_MAX;

	return is_known ? thread->root + ROOT_FRAME_SIZE : 0;
}

static bool holds(const struct watched_thread *thread, u64 sp)
{
	return sp >= thread->mapping_start && sp < thread->mapping_end;
}

static bool needs_reading(const struct watched_thread *thread,
			  const struct reading_request *request)
{
	u64 top = known_top(thread, request->sp);

	if (thread->is_refused ||
	    (holds(thread, request->sp) && request->copy_end >= thread->mapping_end))
		return false;
	return top ? request->copy_end < top : !thread->copy_sufficed;
}

/*
 * Two readings that agree are wrong if the callers changed and changed back between them. So they
 * must be close together, and less so only where the callers have long been the same.
 */
static u64 reach_of(const struct watched_thread *thread)
{
	u64 earned = (thread->steady_until - thread->steady_since) / STEADY_TIME_PER_REACH;

	return MIN(MAX(earned, USUAL_REACH), LONGEST_REACH);
}

/*
 * The samples' clock cannot be read from user space. The sample that reaches us soonest gives the
 * best bound on its distance from ours.
 */
static u64 on_reader_clock(struct stack_reader *reader, u64 time)
{
	u64 now = reader_clock();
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

	if (thread && needs_reading(thread, request)) {
		request->bracket.reach = reach_of(thread);
		request->is_pending = true;
		request->next = reader->asked;
		reader->asked = request;
	}
	pthread_mutex_unlock(&reader->lock);
	TRY_ALLOC(thread);
	return NULL;
}

/* A reading must not run on into other memory, where it would bring in the pages of files. */
static void find_mapping(struct watched_thread *thread, const struct reading_request *request)
{
	CLEANUP(arena_deinit) struct arena arena = {};
	struct text maps = process_read_maps(request->tid, &arena);
	struct mmap_record mapping;
	u64 gap_start = 0;

	thread->next_maps = reader_clock() + MAPS_INTERVAL;
	while (process_next_mapping(&maps, &arena, &mapping)) {
		if (request->sp < mapping.start + mapping.length) {
			/* A stack may grow down into the gap below it. */
			thread->mapping_start = gap_start;
			thread->mapping_end = mapping.start + mapping.length;
			return;
		}
		gap_start = mapping.start + mapping.length;
	}
}

/* For the newest of a thread's requests. NULL if there is nothing to read, or we cannot. */
static struct shared_reading *read_stack(struct watched_thread *thread,
					 const struct reading_request *request, u64 start)
{
	if (!holds(thread, request->sp) && reader_clock() >= thread->next_maps)
		find_mapping(thread, request);
	if (!holds(thread, request->sp))
		return NULL;

	u64 top = known_top(thread, request->sp), end = MIN(top ?: UINT64_MAX, thread->mapping_end);

	start = MAX(start, thread->mapping_start);
	if (!top && end - request->sp > READING_SIZE_MAX)
		end = request->copy_end + FIBER_READING_SIZE;
	if (end <= start || end - start > READING_SIZE_MAX)
		return NULL;

	struct shared_reading *shared = malloc(sizeof(*shared) + (end - start));

	if (!shared)
		return NULL;
	*shared = (struct shared_reading){ .reading = { .start = start, .began = reader_clock() },
					   .capacity = end - start };
	shared->reading.bytes =
		(struct bytes){ shared->bytes,
				live_memory_read(request->tid, start, shared->bytes, end - start) };
	thread->is_refused = !shared->reading.bytes.size && errno == EPERM;
	shared->reading.ended = reader_clock();
	return shared;
}

/* The reader may lag, so more than one reading can be later than the sample. */
static void answer(struct reading_request *request, const struct watched_thread *thread,
		   struct shared_reading *newest)
{
	struct shared_reading *before = NULL, *after = newest;

	for (size_t i = KEPT_READINGS; thread && !before && i--;) {
		struct shared_reading *recent = thread->recent[i];

		if (recent && recent->reading.began >= request->bracket.time)
			after = recent;
		else
			before = recent;
	}
	request->bracket.before = share(before);
	request->bracket.after = share(after);
	request->is_pending = false;
}

/* Where a reading for all of a thread's requests begins. */
static u64 reading_start(const struct reading_request *newest)
{
	u64 start = UINT64_MAX;

	for (const struct reading_request *at = newest; at; at = at->next) {
		if (at->tid == newest->tid)
			start = MIN(start, at->copy_end - MIN(at->copy_end - at->sp, OVERLAP_SIZE));
	}
	return start;
}

static bool may_read(const struct stack_reader *reader, const struct reading_request *request)
{
	u64 now = reader_clock();

	return now - request->bracket.time <= request->bracket.reach &&
	       reader->rested_until <= now + BURST_TIME;
}

/* Works on a copy of what is known about the thread, so that nobody waits while it reads. */
static struct shared_reading *read_unlocked(struct stack_reader *reader,
					    const struct reading_request *newest,
					    struct watched_thread *copy)
{
	u64 began = reader_clock(), used = host_clock(CLOCK_THREAD_CPUTIME_ID);

	pthread_mutex_unlock(&reader->lock);

	struct shared_reading *shared = read_stack(copy, newest, reading_start(newest));

	used = host_clock(CLOCK_THREAD_CPUTIME_ID) - used;
	reader->rested_until = MAX(reader->rested_until, began) + 2 * used;
	pthread_mutex_lock(&reader->lock);
	if (shared)
		reader->size += shared->capacity;
	return shared;
}

/* Answers the first request and all others of its thread, and returns the rest. */
static struct reading_request *serve_thread(struct stack_reader *reader,
					    struct reading_request *requests)
{
	s32 tid = requests->tid;
	struct watched_thread *thread = find_thread(reader, tid);
	struct shared_reading *newest = NULL;

	if (thread && may_read(reader, requests)) {
		struct watched_thread copy = *thread;

		newest = read_unlocked(reader, requests, &copy);
		reader->was_refused |= copy.is_refused;
		thread = find_thread(reader, tid);
		if (thread) {
			thread->is_refused = copy.is_refused;
			thread->mapping_start = copy.mapping_start;
			thread->mapping_end = copy.mapping_end;
			thread->next_maps = copy.next_maps;
		}
	}

	const struct stack_reading *held = share(newest);

	for (struct reading_request **link = &requests; *link;) {
		struct reading_request *request = *link;

		if (request->tid != tid) {
			link = &request->next;
			continue;
		}
		*link = request->next;
		answer(request, thread, newest);
	}
	if (thread && newest)
		push_recent(reader, thread, newest);
	unshare_reading(reader, held);
	return requests;
}

static void drop_old_readings(struct stack_reader *reader, u64 now)
{
	table_for_each(slot, &reader->threads) {
		struct watched_thread *thread = slot->pointer;
		const struct shared_reading *newest = thread->recent[KEPT_READINGS - 1];

		if (newest && now - newest->reading.ended > LONGEST_REACH)
			drop_recent(reader, thread);
	}
	reader->next_sweep = now + LONGEST_REACH;
}

static void serve_requests(void *context, void *requests)
{
	struct stack_reader *reader = context;

	pthread_mutex_lock(&reader->lock);
	while (requests)
		requests = serve_thread(reader, requests);
	pthread_cond_broadcast(&reader->answered);
	if (reader_clock() >= reader->next_sweep)
		drop_old_readings(reader, reader_clock());
	pthread_mutex_unlock(&reader->lock);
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

static void learn(struct watched_thread *thread, const struct unwinding_outcome *outcome, u64 time)
{
	const struct unwound_stack *stack = &outcome->stack;
	u64 root = stack->frames[stack->count - 1].stack_pointer;

	thread->copy_sufficed = !outcome->copy_was_short;
	if (thread->copy_sufficed || outcome->steadiness == STEADINESS_BROKEN) {
		thread->steady_since = thread->steady_until = 0;
	} else if (outcome->steadiness == STEADINESS_SHOWN) {
		thread->steady_since = thread->steady_since ?: time;
		thread->steady_until = MAX(thread->steady_since, time);
	}
	if (stack->end == STACK_COMPLETE) {
		thread->root_is_steady = root == thread->root;
		thread->root = root;
	} else if (stack->missed > thread->root + ROOT_FRAME_SIZE) {
		thread->root_is_steady = false;
	}
}

void stack_reader_release(struct stack_reader *reader, struct reading_request *request,
			  const struct unwinding_outcome *outcome)
{
	pthread_mutex_lock(&reader->lock);
	while (request->is_pending)
		pthread_cond_wait(&reader->answered, &reader->lock);

	struct watched_thread *thread = find_thread(reader, request->tid);

	if (thread && outcome && outcome->stack.count)
		learn(thread, outcome, request->bracket.time);
	unshare_reading(reader, TAKE(request->bracket.before));
	unshare_reading(reader, TAKE(request->bracket.after));
	pthread_mutex_unlock(&reader->lock);
}

size_t stack_reader_size(const struct stack_reader *reader)
{
	return reader->size;
}

bool stack_reader_was_refused(const struct stack_reader *reader)
{
	return reader->was_refused;
}
