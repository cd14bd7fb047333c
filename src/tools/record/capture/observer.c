#include "tools/record/capture/observer.h"

#include <sys/mman.h>

#include "events/host/host.h"
#include "tools/record/stack_pointer.h"

#define STACK_BLOCK_SIZE 256
/* The default clocks of two CPUs may be a tick apart. */
#define CLOCK_SKEW (10 * NSEC_PER_MSEC)

static struct activity *current_activity(struct observer *observer)
{
	if (!observer->activity)
		observer->activity = calloc(1, sizeof(*observer->activity));
	return observer->activity;
}

static struct error *add_change(struct observer *observer, struct change change)
{
	struct activity *activity = current_activity(observer);

	TRY_ALLOC(activity);
	observer->changes++;
	change.order = activity->changes.count;
	change.part = observer->part;
	if (change.mapping.path)
		TRY_ALLOC(change.mapping.path =
				  arena_string(&activity->arena, change.mapping.path));
	TRY_ALLOC(vector_push(&activity->changes, change));
	return NULL;
}

/* For how long a record has surely waited for us. Those that we make up have no time. */
static u64 age_of(struct observer *observer, const struct record_origin *origin)
{
	const struct attr *attr = origin->attr;

	if (!origin->id.time)
		return 0;

	u64 now = host_clock(attr->flags & ATTR_USE_CLOCKID ? attr->clockid : CLOCK_MONOTONIC_RAW);
	u64 age = now - sample_clock_convert(&observer->clock, origin->id.time, now);

	return age - MIN(age, CLOCK_SKEW);
}

struct error *observer_note_mapping(struct observer *observer, enum cpu_mode mode,
				    const struct mmap_record *mapping,
				    const struct record_origin *origin)
{
	if (!(mapping->protection & PROT_EXEC))
		return NULL;

	u64 age = age_of(observer, origin);
	/* Without an ID, only this time shows that the file was overwritten since. */
	s64 noted = host_clock(CLOCK_REALTIME) - (mapping->build_id.size ? 0 : age);

	return add_change(observer, (struct change){ .kind = CHANGE_MAP,
						     .mode = mode,
						     .mapping = *mapping,
						     .noted = noted,
						     .origin = *origin });
}

static struct error *note_task(struct observer *observer, const struct record *record)
{
	struct task_record task;

	TRY(task_record_parse(record, &task));
	return add_change(observer,
			  (struct change){
				  .kind = record->type == RECORD_FORK ? CHANGE_FORK : CHANGE_EXIT,
				  .mapping = { task.pid, task.tid },
				  .parent_pid = task.parent_pid,
				  .noted = host_clock(CLOCK_REALTIME),
				  .origin.id.time = record->time,
			  });
}

static struct error *note_exec(struct observer *observer, const struct record *record)
{
	struct comm_record comm;

	TRY(comm_record_parse(record, &comm));
	return add_change(observer, (struct change){ .kind = CHANGE_EXEC,
						     .mapping.pid = comm.pid,
						     .origin.id.time = record->time });
}

/* The hits of one sample. */
struct hitter {
	struct observer *observer;
	struct record_origin origin;
	bool out_of_memory;
};

static void add_hit(struct hitter *hitter, struct page_hit hit)
{
	u64 key = hash_u64(hit.page ^ hash_u64(hit.pid));
	u64 *recent = &hitter->observer->recent_hits[key % RECENT_HITS];

	if (likely(*recent == key))
		return;
	*recent = key;

	struct activity *activity = current_activity(hitter->observer);

	if (!activity || !vector_push(&activity->hits, hit)) {
		hitter->out_of_memory = true;
		return;
	}

	struct record_origin *first = &activity->first_kernel_hit;

	if (hit.pid == KERNEL_PID && (!first->attr || hitter->origin.id.time < first->id.time))
		*first = hitter->origin;
}

static void hit_address(struct hitter *hitter, bool in_kernel, u64 address)
{
	const struct observer *observer = hitter->observer;
	u64 page = address & ~(u64)(HIT_PAGE_SIZE - 1);

	if (!in_kernel)
		add_hit(hitter, (struct page_hit){ .pid = hitter->origin.id.pid, .page = page });
	else if (observer->kernel_length &&
		 address - observer->kernel_start >= observer->kernel_length)
		add_hit(hitter, (struct page_hit){ .pid = KERNEL_PID, .page = page });
}

static void hit_chain(struct hitter *hitter, const struct words *chain, u64 context)
{
	u64 previous = 0;

	for (size_t i = 0; i < chain->count; i++) {
		u64 address = words_at(chain, i);

		if (address >= CONTEXT_FIRST)
			context = address;
		else if ((address ^ previous) >= HIT_PAGE_SIZE &&
			 (context == CONTEXT_USER || context == CONTEXT_KERNEL))
			hit_address(hitter, context == CONTEXT_KERNEL, address);
		previous = address;
	}
}

static struct error *add_words(struct activity *activity, struct stack_words words)
{
	if (!words.bytes.size)
		return NULL;
	TRY_ALLOC(words.bytes.data =
			  arena_copy(&activity->arena, words.bytes.data, words.bytes.size));
	TRY_ALLOC(vector_push(&activity->stacks, words));
	return NULL;
}

/* Only which words a block holds matters, and not their order. */
static bool is_recent_block(struct observer *observer, s32 pid, const u8 *block)
{
	u64 digest = hash_u64(observer->changes << 32 | (u32)pid);

	for (size_t at = 0; at < STACK_BLOCK_SIZE; at += sizeof(u64)) {
		u64 word = load_u64(block + at, false);

		digest += word ^ word << 29;
	}
	digest = hash_u64(digest);

	u64 *recent = &observer->recent_blocks[digest % RECENT_BLOCKS];
	bool is_recent = *recent == digest;

	*recent = digest;
	return is_recent;
}

/* Most of a stack is as it was at the last sample, and has been searched for addresses then. */
static struct error *add_changed_words(struct observer *observer, struct stack_words words, u64 sp)
{
	const struct bytes stack = words.bytes;
	size_t start = 0;

	for (size_t at = align_up(sp, STACK_BLOCK_SIZE) - sp; at + STACK_BLOCK_SIZE <= stack.size;
	     at += STACK_BLOCK_SIZE) {
		if (!is_recent_block(observer, words.pid, stack.data + at))
			continue;
		words.bytes = (struct bytes){ stack.data + start, at - start };
		TRY(add_words(observer->activity, words));
		start = at + STACK_BLOCK_SIZE;
	}
	words.bytes = (struct bytes){ stack.data + start, stack.size - start };
	return add_words(observer->activity, words);
}

static struct error *note_stack(struct hitter *hitter, const struct sample *sample)
{
	const struct registers *registers = &sample->user_registers;
	const struct bytes values = { registers->values.data,
				      registers->values.count * sizeof(u64) };
	struct activity *activity = current_activity(hitter->observer);
	s32 pid = sample->id.pid;

	TRY_ALLOC(activity);
	/* Nothing is mapped there, but it says that the process was hit. */
	add_hit(hitter, (struct page_hit){ .pid = pid });
	TRY(add_words(activity, (struct stack_words){ pid, false, values }));
	return add_changed_words(
		hitter->observer,
		(struct stack_words){ pid, registers->abi == REGISTERS_32BIT, sample->user_stack },
		user_stack_pointer(hitter->observer->arch, registers));
}

static struct error *note_sample(struct observer *observer, const struct record *record)
{
	struct sample sample;

	if (!sample_parse(record, &sample))
		return NULL;

	struct hitter hitter = { observer, { &record->event->attr, sample.id }, false };

	if (sample.mode == CPU_MODE_USER || sample.mode == CPU_MODE_KERNEL)
		hit_address(&hitter, sample.mode == CPU_MODE_KERNEL, sample.ip);
	hit_chain(&hitter, &sample.callchain, CONTEXT_USER);
	for (size_t i = 0; i < sample.branches.count; i++) {
		struct branch branch = sample_branch(&sample, i);

		hit_address(&hitter, (s64)branch.from < 0, branch.from);
		hit_address(&hitter, (s64)branch.to < 0, branch.to);
	}
	if (sample.user_stack.size)
		TRY(note_stack(&hitter, &sample));
	return hitter.out_of_memory ? error_no_memory() : NULL;
}

static struct error *note_deferred_chain(struct observer *observer, const struct record *record)
{
	struct hitter hitter = { .observer = observer, .origin.attr = &record->event->attr };
	struct cursor body = record_body(record);
	struct words chain = {};

	cursor_skip(&body, sizeof(u64)); /* the cookie */
	chain.count = cursor_u64(&body);
	chain.data = cursor_take_array(&body, chain.count, sizeof(u64));
	sample_id_parse(record, &hitter.origin.id);
	if (chain.data)
		hit_chain(&hitter, &chain, CONTEXT_USER);
	return hitter.out_of_memory ? error_no_memory() : NULL;
}

struct error *observer_note_record(struct observer *observer, const struct record *record)
{
	switch (record->type) {
	case RECORD_SAMPLE:
		return note_sample(observer, record);
	case RECORD_CALLCHAIN_DEFERRED:
		return note_deferred_chain(observer, record);
	case RECORD_FORK:
	case RECORD_EXIT:
		return note_task(observer, record);
	case RECORD_COMM:
		return record->misc & MISC_COMM_EXEC ? note_exec(observer, record) : NULL;
	default:
		return NULL;
	}
}

struct activity *observer_take(struct observer *observer)
{
	bool has_work = observer->activity;

	/* An empty one after the last real one lets the watcher retire what has ended. */
	if (!has_work && !(observer->had_work && current_activity(observer)))
		return NULL;
	observer->had_work = has_work;
	if (observer->activity->hits.count)
		memset(observer->recent_hits, 0, sizeof(observer->recent_hits));
	observer->activity->part = observer->part;
	return TAKE(observer->activity);
}

void observer_deinit(struct observer *observer)
{
	activity_destroy(observer->activity);
}
