#include "views/profile/publish.h"

#include "base/sort.h"

#define BRANCH_BITS 16

struct publisher {
	const struct counts *counts;
	const struct frame_set *set;
	struct profile *profile;
	u32 *lasting_numbers; /* by number in the set; one too high, and 0 until it is mentioned */
	struct interner threads;
	struct table object_names;
};

static void publisher_deinit(struct publisher *publisher)
{
	free(publisher->lasting_numbers);
	interner_deinit(&publisher->threads);
	table_deinit(&publisher->object_names);
}

static struct error *name_object(struct publisher *publisher, struct profile_frame *frame)
{
	struct table_slot *slot = table_insert(&publisher->object_names, frame->object->index);

	TRY_ALLOC(slot);
	if (!slot->pointer) {
		CLEANUP(buffer_deinit) struct buffer name = {};

		object_short_name(frame->object, &name);
		slot->pointer = (void *)interner_string(&publisher->profile->strings,
							buffer_terminate(&name));
		TRY_ALLOC(slot->pointer && !name.failed);
	}
	frame->object_name = slot->pointer;
	return NULL;
}

static struct error *publish_frame(struct publisher *publisher, u32 number, u32 *lasting)
{
	struct profile *profile = publisher->profile;

	if (unlikely(!publisher->lasting_numbers[number])) {
		struct profile_frame frame = publisher->set->frames.items[number].frame;

		if (frame.object)
			TRY(name_object(publisher, &frame));
		TRY_ALLOC(vector_push(&profile->frames, frame));
		publisher->lasting_numbers[number] = profile->frames.count;
	}
	*lasting = publisher->lasting_numbers[number] - 1;
	return NULL;
}

static const struct thread_comms *find_comms(const struct counts *counts, s32 tid)
{
	const struct table_slot *slot = table_find(&counts->comm_by_tid, (u32)tid);

	return slot && slot->number ? &counts->comms.items[slot->number - 1] : NULL;
}

static struct error *name_thread(struct publisher *publisher, const struct stack_context *context,
				 struct profile_thread *thread)
{
	const struct thread_comms *own = find_comms(publisher->counts, context->tid);
	const struct thread_comms *process = find_comms(publisher->counts, context->pid);
	struct interner *strings = &publisher->profile->strings;

	TRY_ALLOC(thread->comm = interner_string(strings, context->comm));
	thread->settled_comm = thread->last_comm = thread->comm;
	thread->process_comm = context->pid == context->tid ? thread->comm : NULL;
	if (own)
		TRY_ALLOC(thread->last_comm = interner_string(strings, own->last.comm));
	if (own && !context->comm_recorded)
		TRY_ALLOC(thread->settled_comm = interner_string(strings, own->first.comm));
	if (process)
		TRY_ALLOC(thread->process_comm = interner_string(strings, process->last.comm));
	return NULL;
}

static struct error *publish_thread(struct publisher *publisher,
				    const struct stack_context *context, u32 *number)
{
	struct profile *profile = publisher->profile;
	u64 identity[] = { (u64)(u32)context->pid << 32 | (u32)context->tid,
			   (uintptr_t)context->comm, context->comm_recorded };
	struct profile_thread thread = { .pid = context->pid, .tid = context->tid };

	*number = interner_add(&publisher->threads, identity, sizeof(identity));
	TRY_ALLOC(*number != INTERNER_NONE);
	if (*number < profile->threads.count)
		return NULL;
	TRY(name_thread(publisher, context, &thread));
	TRY_ALLOC(vector_push(&profile->threads, thread));
	return NULL;
}

static struct error *publish_stack(struct publisher *publisher, struct counted_stack *counted)
{
	struct profile *profile = publisher->profile;
	const struct stack_context *context = counted->context;
	struct profile_stack stack = {
		.event = context->event,
		.cpu = context->cpu,
		.frames = counted->frames,
		.frame_count = MAX(counted->depth, 1U),
		.has_call_chain = counted->depth && !publisher->set->options->branches,
		.excluded = context->excluded,
		.branch = context->branch,
		.trace = context->trace,
		.samples = counted->samples,
		.period = counted->period,
		.first_sequence = counted->first_sequence,
	};

	TRY(publish_thread(publisher, context, &stack.thread));
	TRY(publish_frame(publisher, counted->leaf, &stack.leaf));
	for (u32 i = 0; i < counted->depth; i++)
		TRY(publish_frame(publisher, counted->frames[i], &counted->frames[i]));
	if (!counted->depth)
		counted->frames[0] = stack.leaf;
	counted->number = profile->stacks.count;
	TRY_ALLOC(vector_push(&profile->stacks, stack));
	return NULL;
}

static struct error *publish_timeline(const struct counts *counts, struct profile *profile)
{
	TRY_ALLOC(vector_reserve(&profile->timeline, counts->timeline.count));
	vector_for_each(counted, &counts->timeline) {
		TRY_ALLOC(vector_push(&profile->timeline, counted->moment));
		vector_last(&profile->timeline)->stack =
			(counted->stack->merged_into ?: counted->stack)->number;
	}
	TRY_ALLOC(vector_sort_by_key(&profile->timeline));
	return NULL;
}

struct ranked_stack {
	u64 rank;
	struct counted_stack *stack;
};

struct error *publish_profile(struct counts *counts, const struct frame_set *set)
{
	CLEANUP(publisher_deinit)
	struct publisher publisher = { .counts = counts, .set = set, .profile = set->profile };
	AUTO_FREE VECTOR(struct ranked_stack) order = {};
	unsigned int shift = set->options->branches ? BRANCH_BITS : 0;

	table_deinit(&counts->by_hash);
	TRY_ALLOC(publisher.lasting_numbers = calloc(set->frames.count + 1, sizeof(u32)));
	TRY_ALLOC(vector_reserve(&set->profile->stacks, counts->stacks.count));
	vector_for_each(stack, &counts->stacks) {
		u64 rank = (*stack)->first_sequence << shift | (*stack)->first_branch;

		TRY_ALLOC(vector_push(&order, (struct ranked_stack){ rank, *stack }));
	}
	TRY_ALLOC(vector_sort_by_key(&order));
	for (size_t i = 0; i < order.count; i++) {
		if (i + COUNTS_QUEUE_SIZE < order.count)
			prefetch_bytes(order.items[i + COUNTS_QUEUE_SIZE].stack, 3 * CACHE_LINE);
		TRY(publish_stack(&publisher, order.items[i].stack));
	}
	return publish_timeline(counts, set->profile);
}
