#include "views/profile/counts.h"

static int compare_first_seen(const struct stack_count *a, const struct stack_count *b)
{
	return COMPARE(a->first_sequence, b->first_sequence) ?:
		       COMPARE(a->first_branch, b->first_branch);
}

struct error *counts_add(struct counts *counts, struct bytes key, struct stack_count count)
{
	TRY_ALLOC(vector_reserve(&counts->stacks, counts->stacks.count + 1));

	u32 number = interner_add(&counts->keys, key.data, key.size);

	TRY_ALLOC(number != INTERNER_NONE);
	if (number == counts->stacks.count) {
		counts->stacks.items[counts->stacks.count++] = count;
		return NULL;
	}

	struct stack_count *sum = &counts->stacks.items[number];

	sum->samples += count.samples;
	sum->period += count.period;
	if (compare_first_seen(&count, sum) < 0) {
		sum->first_sequence = count.first_sequence;
		sum->first_branch = count.first_branch;
	}
	return NULL;
}

struct error *counts_note_comm(struct counts *counts, struct sighted_comm comm)
{
	struct table_slot *slot = table_insert(&counts->comm_by_tid, (u32)comm.tid);

	TRY_ALLOC(slot);
	if (!slot->number) {
		TRY_ALLOC(vector_push(&counts->last_comms, comm));
		slot->number = counts->last_comms.count;
	} else if (comm.sequence > counts->last_comms.items[slot->number - 1].sequence) {
		counts->last_comms.items[slot->number - 1] = comm;
	}
	return NULL;
}

struct error *counts_note_moment(struct counts *counts, struct bytes key,
				 struct profile_moment moment)
{
	moment.stack = interner_find(&counts->keys, key.data, key.size);
	TRY_ALLOC(vector_push(&counts->timeline, moment));
	return NULL;
}

struct error *counts_merge(struct counts *total, struct counts *part)
{
	if (!total->stacks.count && !total->last_comms.count) {
		counts_deinit(total);
		*total = *part;
		*part = (struct counts){};
		return NULL;
	}
	for (size_t i = 0; i < part->stacks.count; i++)
		TRY(counts_add(total, part->keys.keys.items[i], part->stacks.items[i]));
	vector_for_each(comm, &part->last_comms)
		TRY(counts_note_comm(total, *comm));
	vector_for_each(moment, &part->timeline)
		TRY(counts_note_moment(total, part->keys.keys.items[moment->stack], *moment));
	counts_deinit(part);
	return NULL;
}

void counts_deinit(struct counts *counts)
{
	interner_deinit(&counts->keys);
	vector_deinit(&counts->stacks);
	table_deinit(&counts->comm_by_tid);
	vector_deinit(&counts->last_comms);
	vector_deinit(&counts->timeline);
	*counts = (struct counts){};
}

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

static struct error *publish_stack(struct publisher *publisher, const struct stack_count *count)
{
	struct profile *profile = publisher->profile;
	const struct counts *counts = publisher->counts;
	struct bytes bytes = counts->keys.keys.items[count - counts->stacks.items];
	const struct stack_key *key = (const void *)bytes.data;
	const u32 *numbers = (const void *)(key + 1);
	u32 depth = (bytes.size - sizeof(*key)) / sizeof(*numbers);
	u32 *frames = arena_array(&profile->arena, MAX(depth, 1U), sizeof(*frames));
	struct profile_stack stack = {
		.event = key->event,
		.cpu = key->cpu,
		.frames = frames,
		.frame_count = MAX(depth, 1U),
		.has_call_chain = depth && !publisher->set->options->branches,
		.excluded = key->excluded,
		.branch = key->branch,
		.trace = key->trace,
		.samples = count->samples,
		.period = count->period,
		.first_sequence = count->first_sequence,
	};

	TRY_ALLOC(frames);
	TRY(publish_thread(publisher, key, &stack.thread));
	TRY(publish_frame(publisher, key->leaf, &stack.leaf));
	frames[0] = stack.leaf;
	for (u32 i = 0; i < depth; i++)
		TRY(publish_frame(publisher, numbers[i], &frames[i]));
	TRY_ALLOC(vector_push(&profile->stacks, stack));
	return NULL;
}

static int compare_pointed_counts(const void *a, const void *b)
{
	return compare_first_seen(*(const struct stack_count *const *)a,
				  *(const struct stack_count *const *)b);
}

static int compare_moments(const void *a, const void *b)
{
	const struct profile_moment *first = a, *second = b;

	return COMPARE(first->sequence, second->sequence);
}

/* `order` points to the counts, in the order of the profile's stacks. */
static struct error *publish_timeline(const struct counts *counts, const void *const *order,
				      struct profile *profile)
{
	AUTO_FREE u32 *lasting_numbers = calloc(counts->stacks.count, sizeof(u32));

	TRY_ALLOC(lasting_numbers && vector_reserve(&profile->timeline, counts->timeline.count));
	for (size_t i = 0; i < counts->stacks.count; i++)
		lasting_numbers[(const struct stack_count *)order[i] - counts->stacks.items] = i;
	vector_for_each(moment, &counts->timeline) {
		TRY_ALLOC(vector_push(&profile->timeline, *moment));
		vector_last(&profile->timeline)->stack = lasting_numbers[moment->stack];
	}
	vector_sort(&profile->timeline, compare_moments);
	return NULL;
}

struct error *counts_publish(const struct counts *counts, const struct frame_set *set)
{
	CLEANUP(publisher_deinit)
	struct publisher publisher = { .counts = counts, .set = set, .profile = set->profile };
	AUTO_FREE VECTOR(const void *) order = {};

	TRY_ALLOC(publisher.lasting_numbers = calloc(set->frames.count + 1, sizeof(u32)));
	TRY_ALLOC(vector_reserve(&set->profile->stacks, counts->stacks.count));
	vector_for_each(count, &counts->stacks)
		TRY_ALLOC(vector_push(&order, count));
	vector_sort(&order, compare_pointed_counts);
	vector_for_each(count, &order)
		TRY(publish_stack(&publisher, *count));
	return order.count && counts->timeline.count ?
		       publish_timeline(counts, order.items, set->profile) :
		       NULL;
}
