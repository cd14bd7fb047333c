#include "hwtrace/thread_stacks.h"

#include "hwtrace/mode.h"

static struct error *push(call_stack *stack, const struct step *step)
{
	struct call call = {
		.return_address = step->from + step->branch_size,
		.mode = step->mode,
		.is_exception = step->flags & (TRACE_SYSCALL | TRACE_INTERRUPT),
	};

	/* A call to the next instruction only fetches its address. */
	if (call.return_address == step->to)
		return NULL;
	if (stack->count == MAX_CALL_DEPTH) {
		stack->count /= 2;
		memmove(stack->items, stack->items + stack->count, stack->count * sizeof(call));
	}
	TRY_ALLOC(vector_push(stack, call));
	return NULL;
}

/* Calls above the match were left without a return, as by longjmp. */
static bool return_to(call_stack *stack, u64 address, enum cpu_mode mode)
{
	for (size_t i = stack->count; i--;) {
		if (stack->items[i].return_address == address && stack->items[i].mode == mode) {
			stack->count = i;
			return true;
		}
	}
	return false;
}

/* Whether a call is over once the processor is in `mode`, even if no return led back to it. */
static bool ended_by_entering(const struct call *call, enum cpu_mode mode)
{
	if (mode_is_guest(call->mode) != mode_is_guest(mode))
		return mode_is_guest(call->mode);
	return mode_is_user(mode) && (call->mode != mode || call->is_exception);
}

struct error *call_stack_follow(call_stack *stack, const struct step *step, u16 *depth)
{
	bool crosses = mode_is_guest(step->mode) != mode_is_guest(step->to_mode) ||
		       (step->flags & (TRACE_VM_ENTRY | TRACE_VM_EXIT));
	bool returned = false;

	if ((step->flags & TRACE_CALL) && step->from && !crosses) {
		TRY(push(stack, step));
	} else if (step->to) {
		if (step->flags & (TRACE_RETURN | TRACE_BEGIN))
			returned = return_to(stack, step->to, step->to_mode);
		while (!returned && stack->count &&
		       ended_by_entering(vector_last(stack), step->to_mode))
			stack->count--;
	}
	/* A return to where the trace does not go leaves its call on the stack for now. */
	*depth = stack->count + ((step->flags & TRACE_RETURN) && step->to);
	return NULL;
}

struct error *branch_ring_add(struct branch_ring *ring, u32 capacity, struct taken_branch branch)
{
	if (!ring->branches)
		TRY_ALLOC(ring->branches = calloc(capacity, sizeof(branch)));
	ring->newest = ring->newest + 1 < capacity ? ring->newest + 1 : 0;
	ring->branches[ring->newest] = branch;
	ring->count = MIN(ring->count + 1, capacity);
	return NULL;
}
