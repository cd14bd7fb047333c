#include "tools/record/unwinding/held_stacks.h"

struct error *held_stacks_add(struct held_stacks *stacks, struct bytes copy,
			      struct held_stack **result, u64 *ticket)
{
	AUTO_FREE struct held_stack *stack = malloc(sizeof(*stack) + copy.size);

	TRY_ALLOC(stack);
	*stack = (struct held_stack){ .size = copy.size };
	if (copy.size)
		memcpy(stack->copy, copy.data, copy.size);
	pthread_mutex_lock(&stacks->lock);
	*ticket = ++stacks->last_ticket;

	struct table_slot *slot = table_insert(&stacks->by_ticket, *ticket);

	if (slot)
		slot->pointer = stack;
	pthread_mutex_unlock(&stacks->lock);
	TRY_ALLOC(slot);
	stacks->size += sizeof(*stack) + copy.size;
	*result = TAKE(stack);
	return NULL;
}

struct held_stack *held_stacks_take(struct held_stacks *stacks, u64 ticket)
{
	pthread_mutex_lock(&stacks->lock);

	struct held_stack *stack = table_get(&stacks->by_ticket, ticket);

	if (stack) {
		table_remove(&stacks->by_ticket, ticket);
		stacks->size -= sizeof(*stack) + stack->size;
	}
	pthread_mutex_unlock(&stacks->lock);
	return stack;
}

void held_stacks_deinit(struct held_stacks *stacks, struct stack_reader *reader)
{
	table_for_each(slot, &stacks->by_ticket) {
		struct held_stack *stack = slot->pointer;

		if (reader)
			stack_reader_release(reader, &stack->request, NULL);
		free(stack);
	}
	table_deinit(&stacks->by_ticket);
}
