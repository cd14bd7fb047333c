#include "tools/record/unwinding/held_stacks.h"

struct error *held_stacks_add(struct held_stacks *stacks, u64 sp, struct bytes copy,
			      struct held_stack **result, u64 *ticket)
{
	AUTO_FREE struct held_stack *stack = calloc(1, sizeof(*stack));

	TRY_ALLOC(stack && (stack->copy = reading_pool_copy(stacks->pool, sp, copy)));
	pthread_mutex_lock(&stacks->lock);
	*ticket = ++stacks->last_ticket;

	struct table_slot *slot = table_insert(&stacks->by_ticket, *ticket);

	if (slot)
		slot->pointer = stack;
	pthread_mutex_unlock(&stacks->lock);
	if (!slot)
		reading_pool_release(stacks->pool, stack->copy);
	TRY_ALLOC(slot);
	*result = TAKE(stack);
	return NULL;
}

struct held_stack *held_stacks_take(struct held_stacks *stacks, u64 ticket)
{
	pthread_mutex_lock(&stacks->lock);

	struct held_stack *stack = table_get(&stacks->by_ticket, ticket);

	table_remove(&stacks->by_ticket, ticket);
	pthread_mutex_unlock(&stacks->lock);
	return stack;
}

void held_stack_destroy(struct held_stacks *stacks, struct held_stack *stack)
{
	if (stack)
		reading_pool_release(stacks->pool, stack->copy);
	free(stack);
}

void held_stacks_deinit(struct held_stacks *stacks, struct stack_reader *reader)
{
	table_for_each(slot, &stacks->by_ticket) {
		struct held_stack *stack = slot->pointer;

		if (reader)
			stack_reader_release(reader, &stack->request, NULL);
		held_stack_destroy(stacks, stack);
	}
	table_deinit(&stacks->by_ticket);
}
