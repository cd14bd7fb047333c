/* The DWARF expressions that call frame information may use. */
#include <dwarf.h>

#include "unwind/frame.h"

#define DEPTH_MAX 64
#define OPERATIONS_MAX 256 /* branches can loop */

struct evaluation {
	struct frame_state *frame;
	struct bytes expression;
	struct cursor cursor; /* fails with the evaluation */
	size_t depth;
	u64 stack[DEPTH_MAX];
};

static void push(struct evaluation *state, u64 value)
{
	if (state->depth < DEPTH_MAX)
		state->stack[state->depth++] = frame_state_wrap(state->frame, value);
	else
		cursor_fail(&state->cursor);
}

static u64 peek(struct evaluation *state, size_t below)
{
	if (below < state->depth)
		return state->stack[state->depth - 1 - below];
	cursor_fail(&state->cursor);
	return 0;
}

static u64 pop(struct evaluation *state)
{
	u64 value = peek(state, 0);

	state->depth -= state->depth > 0;
	return value;
}

static s64 as_signed(const struct evaluation *state, u64 value)
{
	return state->frame->arch->word_size == sizeof(u32) ? (s32)value : (s64)value;
}

static void push_register(struct evaluation *state, u64 column)
{
	u64 value;

	if (!frame_state_get(state->frame, slot_of_column(state->frame->arch, column), &value))
		cursor_fail(&state->cursor);
	push(state, value + cursor_sleb128(&state->cursor));
}

static void dereference(struct evaluation *state, u8 size)
{
	u64 value = 0;

	if (size < 1 || size > sizeof(u64) ||
	    !frame_state_read(state->frame, pop(state), size, &value))
		cursor_fail(&state->cursor);
	push(state, value);
}

static void branch(struct evaluation *state, bool taken)
{
	s16 distance = cursor_u16(&state->cursor);

	if (taken && !state->cursor.failed)
		state->cursor = cursor_from(state->expression,
					    state->cursor.at - state->expression.data + distance,
					    state->cursor.swap);
}

static u64 combine(struct evaluation *state, u8 opcode, u64 a, u64 b)
{
	s64 signed_a = as_signed(state, a), signed_b = as_signed(state, b);

	switch (opcode) {
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return signed_a >> MIN(b, 63);
	case DW_OP_eq:
		return a == b;
	case DW_OP_ne:
		return a != b;
	case DW_OP_lt:
		return signed_a < signed_b;
	case DW_OP_le:
		return signed_a <= signed_b;
	case DW_OP_gt:
		return signed_a > signed_b;
	case DW_OP_ge:
		return signed_a >= signed_b;
	default:
		break;
	}
	if (opcode == DW_OP_div && b)
		return signed_b == -1 ? -a : (u64)(signed_a / signed_b);
	if (opcode == DW_OP_mod && b)
		return a % b;
	cursor_fail(&state->cursor);
	return 0;
}

static bool read_constant(struct evaluation *state, u8 opcode, u64 *value)
{
	struct cursor *cursor = &state->cursor;

	if (opcode >= DW_OP_lit0 && opcode <= DW_OP_lit31) {
		*value = opcode - DW_OP_lit0;
	} else if (opcode >= DW_OP_const1u && opcode <= DW_OP_const8s) {
		/* They go up in size, each unsigned one before the signed. */
		size_t size = BIT((opcode - DW_OP_const1u) / 2);
		u64 sign = (opcode - DW_OP_const1u) % 2 ? BIT(size * 8 - 1) : 0;

		*value = (cursor_uint(cursor, size) ^ sign) - sign;
	} else if (opcode == DW_OP_constu) {
		*value = cursor_uleb128(cursor);
	} else if (opcode == DW_OP_consts) {
		*value = cursor_sleb128(cursor);
	} else {
		return false;
	}
	return true;
}

/* Moves the top entry down, below the `count` entries under it. */
static void sink(struct evaluation *state, size_t count)
{
	u64 top = peek(state, 0);

	peek(state, count);
	if (state->cursor.failed)
		return;

	u64 *lowest = &state->stack[state->depth - 1 - count];

	memmove(lowest + 1, lowest, count * sizeof(*lowest));
	*lowest = top;
}

static bool rearrange(struct evaluation *state, u8 opcode)
{
	switch (opcode) {
	case DW_OP_dup:
		push(state, peek(state, 0));
		return true;
	case DW_OP_over:
		push(state, peek(state, 1));
		return true;
	case DW_OP_pick:
		push(state, peek(state, cursor_u8(&state->cursor)));
		return true;
	case DW_OP_drop:
		pop(state);
		return true;
	case DW_OP_swap:
		sink(state, 1);
		return true;
	case DW_OP_rot:
		sink(state, 2);
		return true;
	default:
		return opcode == DW_OP_nop;
	}
}

static void operate(struct evaluation *state, u8 opcode)
{
	u64 value;

	switch (opcode) {
	case DW_OP_breg0 ... DW_OP_breg31:
		push_register(state, opcode - DW_OP_breg0);
		break;
	case DW_OP_bregx:
		push_register(state, cursor_uleb128(&state->cursor));
		break;
	case DW_OP_deref:
		dereference(state, state->frame->arch->word_size);
		break;
	case DW_OP_deref_size:
		dereference(state, cursor_u8(&state->cursor));
		break;
	case DW_OP_plus_uconst:
		push(state, pop(state) + cursor_uleb128(&state->cursor));
		break;
	case DW_OP_neg:
		push(state, -pop(state));
		break;
	case DW_OP_not:
		push(state, ~pop(state));
		break;
	case DW_OP_abs:
		value = pop(state);
		push(state, as_signed(state, value) < 0 ? -value : value);
		break;
	case DW_OP_skip:
		branch(state, true);
		break;
	case DW_OP_bra:
		branch(state, pop(state));
		break;
	default:
		value = pop(state);
		push(state, combine(state, opcode, pop(state), value));
	}
}

bool frame_state_evaluate(struct frame_state *frame, struct bytes expression, u64 *result)
{
	struct evaluation state = { .frame = frame,
				    .expression = expression,
				    .cursor = cursor_over(expression, frame->stack.memory.swap) };
	u64 value;

	if (frame_state_get(frame, SLOT_CFA, &value))
		push(&state, value);
	for (size_t done = 0; cursor_left(&state.cursor); done++) {
		u8 opcode = cursor_u8(&state.cursor);

		if (done == OPERATIONS_MAX)
			return false;
		if (read_constant(&state, opcode, &value))
			push(&state, value);
		else if (!rearrange(&state, opcode))
			operate(&state, opcode);
	}
	*result = pop(&state);
	return !state.cursor.failed;
}
