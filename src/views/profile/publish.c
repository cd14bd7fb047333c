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

static struct error *find_last_comm(struct publisher *publisher, s32 tid, const char **comm)
{
	const struct counts *counts = publisher->counts;
	const struct table_slot *slot = table_find(&counts->comm_by_tid, (u32)tid);

	if (slot && slot->number)
		TRY_ALLOC(*comm = interner_string(&publisher->profile->strings,
						  counts->last_comms.items[slot->number - 1].comm));
	return NULL;
}

static struct error *publish_thread(struct publisher *publisher, const struct stack_key *key,
				    u32 *number)
{
	struct profile *profile = publisher->profile;
	u64 identity[] = { (u64)(u32)key->pid << 32 | (u32)key->tid, (uintptr_t)key->comm };
	struct profile_thread thread = { .pid = key->pid, .tid = key->tid };

	*number = interner_add(&publisher->threads, identity, sizeof(identity));
	TRY_ALLOC(*number != INTERNER_NONE);
	if (*number < profile->threads.count)
		return NULL;
	TRY_ALLOC(thread.comm = interner_string(&profile->strings, key->comm));
	thread.last_comm = thread.comm;
	thread.process_comm = thread.pid == thread.tid ? thread.comm : NULL;
	TRY(find_last_comm(publisher, thread.tid, &thread.last_comm));
	TRY(find_last_comm(publisher, thread.pid, &thread.process_comm));
	TRY_ALLOC(vector_push(&profile->threads, thread));
	return NULL;
}

static struct error *publish_stack(struct publisher *publisher, struct counted_stack *counted)
{
	struct profile *profile = publisher->profile;
	const struct stack_key *key = &counted->key;
	struct profile_stack stack = {
		.event = key->event,
		.cpu = key->cpu,
		.frames = counted->frames,
		.frame_count = MAX(counted->depth, 1U),
		.has_call_chain = counted->depth && !publisher->set->options->branches,
		.excluded = key->excluded,
		.branch = key->branch,
		.trace = key->trace,
		.samples = counted->samples,
		.period = counted->period,
		.first_sequence = counted->first_sequence,
	};

	TRY(publish_thread(publisher, key, &stack.thread));
	TRY(publish_frame(publisher, key->leaf, &stack.leaf));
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
	vector_for_each(ranked, &order)
		TRY(publish_stack(&publisher, ranked->stack));
	return publish_timeline(counts, set->profile);
}
