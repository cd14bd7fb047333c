#include "views/profile/counts.h"

static size_t stack_size(u32 depth)
{
	return sizeof(struct counted_stack) + MAX(depth, 1U) * sizeof(u32);
}

static bool same_context(const struct stack_context *a, const struct stack_context *b)
{
	return a->tid == b->tid && a->pid == b->pid && a->event == b->event && a->comm == b->comm &&
	       a->trace == b->trace && a->cpu == b->cpu && a->excluded == b->excluded &&
	       a->comm_recorded == b->comm_recorded &&
	       memcmp(&a->branch, &b->branch, sizeof(a->branch)) == 0;
}

const struct stack_context *counts_context(struct counts *counts,
					   const struct stack_context *context)
{
	const struct stack_context **recent =
		&counts->recent_contexts[(u32)context->tid % COUNTS_RECENT_CONTEXTS];
	struct stack_context hashed;

	if (likely(*recent && same_context(*recent, context)))
		return *recent;
	memcpy(&hashed, context, sizeof(hashed));
	hashed.hash = hash_bytes(context, sizeof(*context));

	u32 number = interner_add(&counts->contexts, &hashed, sizeof(hashed));

	*recent = number == INTERNER_NONE ? NULL :
					    (const void *)counts->contexts.keys.items[number].data;
	return *recent;
}

/* Each worker has its own copy of a context. */
static bool same_stack(const struct counted_stack *a, const struct counted_stack *b)
{
	return a->depth == b->depth && a->leaf == b->leaf &&
	       (a->context == b->context || same_context(a->context, b->context)) &&
	       (!a->depth || memcmp(a->frames, b->frames, a->depth * sizeof(u32)) == 0);
}

static void prefetch_stack(const struct counts *counts, const struct counted_stack *like)
{
	const struct counted_stack *known = table_get(&counts->by_hash, like->hash);

	if (known)
		prefetch_bytes(known, stack_size(like->depth));
}

/* Adds the counts to those of an equal stack, and returns that; NULL if there is none. */
static struct counted_stack *add_to_known(struct counts *counts, const struct counted_stack *stack)
{
	struct counted_stack *known = table_get(&counts->by_hash, stack->hash);

	while (known && !same_stack(known, stack))
		known = known->same_hash;
	if (!known)
		return NULL;
	known->samples += stack->samples;
	known->period += stack->period;
	if (stack->first_sequence < known->first_sequence) {
		known->first_sequence = stack->first_sequence;
		known->first_branch = stack->first_branch;
	}
	return known;
}

static struct error *adopt(struct counts *counts, struct counted_stack *stack)
{
	struct table_slot *slot = table_insert(&counts->by_hash, stack->hash);

	TRY_ALLOC(slot && vector_push(&counts->stacks, stack));
	stack->same_hash = slot->pointer;
	slot->pointer = stack;
	return NULL;
}

static struct counted_stack *queued_at(const struct counts *counts, size_t index)
{
	return (void *)counts->queue[index].room.data;
}

static struct error *count_queued(struct counts *counts, size_t index)
{
	const struct counted_stack *stack = queued_at(counts, index);
	struct counted_stack *kept = add_to_known(counts, stack);

	if (!kept) {
		TRY_ALLOC(kept = arena_copy(&counts->arena, stack, stack_size(stack->depth)));
		TRY(adopt(counts, kept));
	}
	if (counts->keeps_timeline) {
		struct profile_moment moment = { .sequence = stack->first_sequence,
						 .time = counts->queue[index].time,
						 .period = stack->period };

		TRY_ALLOC(vector_push(&counts->timeline, (struct counted_moment){ moment, kept }));
	}
	return NULL;
}

static struct error *empty_queue(struct counts *counts)
{
	size_t count = counts->queued;

	counts->queued = 0;
	for (size_t i = 0; i < count; i++)
		prefetch_stack(counts, queued_at(counts, i));
	for (size_t i = 0; i < count; i++)
		TRY(count_queued(counts, i));
	return NULL;
}

struct counted_stack *counts_prepare(struct counts *counts, u32 depth)
{
	struct counted_stack *stack =
		(void *)buffer_reserve(&counts->queue[counts->queued].room, stack_size(depth));

	if (stack) {
		stack->merged_into = NULL;
		stack->samples = 1;
		stack->depth = depth;
	}
	return stack;
}

struct error *counts_add(struct counts *counts, u64 time)
{
	struct counted_stack *stack = queued_at(counts, counts->queued);

	stack->hash = stack->context->hash + stack->leaf;
	if (stack->depth)
		stack->hash ^= hash_bytes(stack->frames, stack->depth * sizeof(u32));
	table_prefetch(&counts->by_hash, stack->hash);
	counts->queue[counts->queued++].time = time;
	return counts->queued == COUNTS_QUEUE_SIZE ? empty_queue(counts) : NULL;
}

struct error *counts_note_comms(struct counts *counts, struct thread_comms comms)
{
	struct table_slot *slot = table_insert(&counts->comm_by_tid, (u32)comms.tid);

	TRY_ALLOC(slot);
	if (!slot->number) {
		TRY_ALLOC(vector_push(&counts->comms, comms));
		slot->number = counts->comms.count;
	}

	struct thread_comms *known = &counts->comms.items[slot->number - 1];

	if (comms.first.sequence < known->first.sequence)
		known->first = comms.first;
	if (comms.last.sequence > known->last.sequence)
		known->last = comms.last;
	return NULL;
}

static struct error *merge_stacks(struct counts *total, const struct counts *part)
{
	struct counted_stack *const *stacks = part->stacks.items;
	size_t count = part->stacks.count;

	for (size_t i = 0; i < count; i++) {
		if (i + COUNTS_QUEUE_SIZE < count) {
			table_prefetch(&total->by_hash, stacks[i + COUNTS_QUEUE_SIZE]->hash);
			prefetch_stack(total, stacks[i + COUNTS_QUEUE_SIZE / 2]);
		}
		stacks[i]->merged_into = add_to_known(total, stacks[i]);
		if (!stacks[i]->merged_into)
			TRY(adopt(total, stacks[i]));
	}
	return NULL;
}

struct error *counts_merge(struct counts *total, struct counts *part, struct profile *profile)
{
	TRY(empty_queue(part));
	TRY_ALLOC(vector_push(&profile->stack_arenas, part->arena));
	part->arena = (struct arena){};
	TRY_ALLOC(vector_push(&profile->stack_arenas, part->contexts.arena));
	part->contexts.arena = (struct arena){};
	if (!total->stacks.count && !total->comms.count) {
		counts_deinit(total);
		*total = *part;
		*part = (struct counts){};
		return NULL;
	}
	TRY(merge_stacks(total, part));
	vector_for_each(comms, &part->comms)
		TRY(counts_note_comms(total, *comms));
	vector_for_each(moment, &part->timeline)
		TRY_ALLOC(vector_push(&total->timeline, *moment));
	counts_deinit(part);
	return NULL;
}

void counts_deinit(struct counts *counts)
{
	table_deinit(&counts->by_hash);
	vector_deinit(&counts->stacks);
	arena_deinit(&counts->arena);
	interner_deinit(&counts->contexts);
	table_deinit(&counts->comm_by_tid);
	vector_deinit(&counts->comms);
	vector_deinit(&counts->timeline);
	for (size_t i = 0; i < COUNTS_QUEUE_SIZE; i++)
		buffer_deinit(&counts->queue[i].room);
	*counts = (struct counts){};
}
