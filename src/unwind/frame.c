#include "unwind/frame.h"

bool frame_state_init(struct frame_state *frame, const struct thread_snapshot *thread)
{
	const struct unwind_arch *arch = thread->arch;
	const struct unwind_registers *registers = &thread->registers;
	const u64 word_mask = arch->word_size == sizeof(u32) ? UINT32_MAX : UINT64_MAX;
	u64 known = 0;

	clear_small(frame, sizeof(*frame));
	for (const struct register_run *run = arch->registers; run->count; run++) {
		const u64 known_of_run = registers->known >> run->number & (BIT(run->count) - 1);
		const u64 *from = registers->values + run->number;
		u64 *to = frame->values + run->slot;

		for (u64 rest = known_of_run; rest; rest &= rest - 1)
			to[__builtin_ctzll(rest)] = from[__builtin_ctzll(rest)] & word_mask;
		known |= known_of_run << run->slot;
	}
	frame->arch = arch;
	frame->known = known;
	if (frame_state_get(frame, arch->sp, &frame->floor))
		frame->stack =
			(struct stack_access){ .memory = thread->stack, .start = frame->floor };
	return frame->values[arch->pc];
}

static bool read_stack_slowly(struct stack_access *stack, u64 address, u8 size, u64 *value)
{
	const struct stack_memory *memory = &stack->memory;
	struct cursor cursor = cursor_from(memory->copy, address - stack->start, memory->swap);
	u8 word[sizeof(u64)];

	if (cursor_left(&cursor) < size) {
		if (!memory->read || !memory->read(memory->context, address, word, size)) {
			stack->missed = address + size;
			return false;
		}
		cursor = cursor_over((struct bytes){ word, size }, memory->swap);
	}
	*value = cursor_uint(&cursor, size);
	return true;
}

static inline bool read_stack(struct stack_access *stack, u64 address, u8 size, u64 *value)
{
	const struct bytes *copy = &stack->memory.copy;
	u64 offset = address - stack->start;

	if (unlikely(size != sizeof(u64) || offset >= copy->size || size > copy->size - offset))
		return read_stack_slowly(stack, address, size, value);
	*value = load_u64(copy->data + offset, stack->memory.swap);
	return true;
}

bool frame_state_read(struct frame_state *frame, u64 address, u8 size, u64 *value)
{
	return read_stack(&frame->stack, address, size, value);
}

/* The value of a recipe; for one that is saved, its address. */
static inline bool locate(struct frame_state *frame, const struct recipe *recipe, u64 *value)
{
	if (likely(recipe->kind == RECIPE_SAVED || recipe->kind == RECIPE_SUM)) {
		*value = frame_state_wrap(frame, frame->values[recipe->base] + recipe->offset);
		return frame->known & BIT(recipe->base);
	}
	return recipe->kind != RECIPE_UNKNOWN &&
	       frame_state_evaluate(
		       frame, (struct bytes){ recipe->expression, recipe->expression_size }, value);
}

static inline bool is_saved(const struct recipe *recipe)
{
	return recipe->kind == RECIPE_SAVED || recipe->kind == RECIPE_SAVED_AT_EXPRESSION;
}

static inline bool compute(struct frame_state *frame, const struct recipe *recipe, u64 *value)
{
	return locate(frame, recipe, value) &&
	       (!is_saved(recipe) ||
		read_stack(&frame->stack, *value, frame->arch->word_size, value));
}

static inline bool restore(struct frame_state *frame, const struct recipe *recipe, u64 *value)
{
	if (!locate(frame, recipe, value))
		return false;
	if (!is_saved(recipe))
		return true;
	/* x86 compilers leave the rule in force after an epilogue has popped the register. */
	if (unlikely(*value < frame->floor) && !frame->is_return)
		return frame_state_get(frame, recipe->slot, value);
	return read_stack(&frame->stack, *value, frame->arch->word_size, value);
}

/*
 * A step by frame pointer can lose the stack pointer. But the frame pointer then points at this
 * function's frame record, and the rule says how far below the CFA that is.
 */
static bool cfa_from_frame_record(const struct frame_state *frame, const struct rule *rule,
				  u64 *cfa)
{
	const struct unwind_arch *arch = frame->arch;
	const struct frame_record *record = &arch->frame_record;

	if (rule->cfa.kind != RECIPE_SUM || rule->cfa.base != arch->sp ||
	    rule->pc.kind != RECIPE_SAVED || !frame_state_get(frame, arch->fp, cfa))
		return false;
	for (size_t i = 0; i < rule->count; i++) {
		const struct recipe *saved = &rule->changed[i];

		if (saved->slot != arch->fp || saved->kind != RECIPE_SAVED ||
		    saved->base != SLOT_CFA)
			continue;
		*cfa += (u64)record->saved_fp - saved->offset;
		return (u64)rule->pc.offset - saved->offset ==
		       (u64)(record->return_address - record->saved_fp);
	}
	return false;
}

bool frame_state_step(struct frame_state *frame, const struct rule *rule)
{
	const struct unwind_arch *arch = frame->arch;
	u64 cfa, pc, restored[SLOT_COUNT];

	if (!compute(frame, &rule->cfa, &cfa) && !cfa_from_frame_record(frame, rule, &cfa))
		return false;
	frame->values[SLOT_CFA] = cfa;
	frame->known |= BIT(SLOT_CFA);
	if (!compute(frame, &rule->pc, &pc))
		return false;

	u64 known = (frame->known | BIT(arch->sp) | BIT(arch->pc)) & ~rule->lost;
	u64 old_pc = frame->values[arch->pc];

	for (size_t i = 0; i < rule->count; i++) {
		u64 bit = BIT(rule->changed[i].slot);

		restored[i] = 0;
		known = restore(frame, &rule->changed[i], &restored[i]) ? known | bit :
									  known & ~bit;
	}
	frame->values[arch->sp] = cfa - arch->cfa_bias;
	for (size_t i = 0; i < rule->count; i++)
		frame->values[rule->changed[i].slot] = restored[i];
	frame->values[arch->pc] = pc;
	frame->known = known & ~BIT(SLOT_CFA);
	frame->is_return = rule->kind != RULE_SIGNAL;

	/* Every step leads outwards, but for the one off a signal handler's own stack. */
	u64 sp = frame->values[arch->sp];
	bool advanced = sp > frame->floor || (sp == frame->floor && pc != old_pc) ||
			(rule->kind == RULE_SIGNAL && sp < frame->stack.start);

	frame->floor = sp;
	return advanced;
}
