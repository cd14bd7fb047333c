/* One frame's registers, its stack, and the step from a frame to its caller. */
#pragma once

#include "unwind/arch.h"

struct stack_access {
	struct stack_memory memory;
	u64 start;  /* the address of the copy */
	u64 missed; /* the end of the latest word that was wanted and could not be had; else 0 */
};

struct frame_state {
	const struct unwind_arch *arch;
	struct stack_access stack;
	u64 values[SLOT_COUNT + 1];
	u64 known;	/* a bit for each slot; never SLOT_NONE's */
	u64 floor;	/* the stack pointer is at least this, even where it is not known */
	bool is_return; /* else the thread was interrupted here */
};

/* The innermost frame. False without a program counter, as in an io_uring worker's sample. */
bool frame_state_init(struct frame_state *frame, const struct thread_snapshot *thread);

static inline bool frame_state_get(const struct frame_state *frame, u8 slot, u64 *value)
{
	*value = frame->values[slot];
	return frame->known & BIT(slot);
}

/* Arithmetic wraps at the architecture's word size. */
static inline u64 frame_state_wrap(const struct frame_state *frame, u64 value)
{
	return frame->arch->word_size == sizeof(u32) ? (u32)value : value;
}

/* Reads 1 to 8 bytes of the stack. */
bool frame_state_read(struct frame_state *frame, u64 address, u8 size, u64 *value);

/* Becomes the caller's frame. After a failure only `stack` is of use. */
bool frame_state_step(struct frame_state *frame, const struct rule *rule);

/* The same step for the usual rule. False, with nothing changed, if it is not that simple. */
static inline bool frame_state_step_quickly(struct frame_state *frame, const struct rule *rule)
{
	const struct stack_access *stack = &frame->stack;
	const struct unwind_arch *arch = frame->arch;
	u64 cfa;

	if (!rule->saved_size || !frame_state_get(frame, rule->cfa.base, &cfa))
		return false;
	cfa += rule->cfa.offset;
	if (stack->memory.swap || frame->floor < stack->start || cfa < frame->floor ||
	    cfa - frame->floor < rule->saved_size || cfa - stack->start > stack->memory.copy.size)
		return false;

	const u8 *at_cfa = stack->memory.copy.data + (cfa - stack->start);
	u64 known = (frame->known | BIT(arch->sp) | BIT(arch->pc)) & ~rule->lost;

	for (size_t i = 0, count = rule->count; i < count; i++) {
		const struct recipe *saved = &rule->changed[i];

		frame->values[saved->slot] = load_u64(at_cfa + saved->offset, false);
		known |= BIT(saved->slot);
	}
	frame->values[arch->sp] = frame->floor = cfa;
	frame->values[arch->pc] = load_u64(at_cfa + rule->pc.offset, false);
	frame->known = known;
	frame->is_return = true;
	return true;
}

/* A DWARF expression. It starts with the CFA on its stack, once that is known. */
bool frame_state_evaluate(struct frame_state *frame, struct bytes expression, u64 *result);
