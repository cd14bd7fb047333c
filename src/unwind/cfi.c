#include "unwind/cfi.h"

#include <dwarf.h>

#define PRIMARY_OPCODE 0xc0
#define PRIMARY_OPERAND 0x3f
#define REMEMBERED_MAX 16
#define CFA_ARM64_NEGATE_RA_STATE_WITH_PC 0x2c

/* One row of the table that the instructions describe. */
struct cfi_row {
	struct recipe cfa;
	u64 described; /* a bit for each slot that is set; the others keep their values */
	struct recipe slots[SLOT_COUNT + 1]; /* the last takes the columns that we do not follow */
};

struct interpreter {
	const struct unwind_arch *arch;
	const struct fde *fde;
	struct cursor cursor;
	u64 location;
	struct cfi_row row, initial;
	bool has_epilogue; /* so far */
	size_t depth;
	struct cfi_row remembered[REMEMBERED_MAX];
};

static struct recipe row_recipe(const struct cfi_row *row, u8 slot)
{
	return row->described & BIT(slot) ? row->slots[slot] : recipe_sum(slot, 0);
}

static u8 column_slot(const struct interpreter *state, u64 column)
{
	if (column == state->fde->return_column && column >= SLOT_DWARF_COUNT)
		return SLOT_PC;
	return slot_of_column(state->arch, column);
}

static u8 read_slot(struct interpreter *state)
{
	return column_slot(state, cursor_uleb128(&state->cursor));
}

static s64 read_factored(struct interpreter *state, bool is_signed)
{
	u64 factor =
		is_signed ? (u64)cursor_sleb128(&state->cursor) : cursor_uleb128(&state->cursor);

	return factor * (u64)state->fde->data_alignment;
}

static struct recipe read_expression(struct interpreter *state, enum recipe_kind kind)
{
	struct bytes bytes = cursor_bytes(&state->cursor, cursor_uleb128(&state->cursor));
	struct recipe recipe = { .kind = kind, .expression_size = bytes.size, .offset = 0 };

	recipe.expression = bytes.data;
	return recipe;
}

/* The instructions whose first operand is the register that they describe. */
static struct recipe read_recipe(struct interpreter *state, u8 opcode, u8 slot)
{
	switch (opcode) {
	case DW_CFA_offset:
	case DW_CFA_offset_extended:
		return recipe_saved(SLOT_CFA, read_factored(state, false));
	case DW_CFA_offset_extended_sf:
		return recipe_saved(SLOT_CFA, read_factored(state, true));
	case DW_CFA_GNU_negative_offset_extended:
		return recipe_saved(SLOT_CFA, -(u64)read_factored(state, false));
	case DW_CFA_val_offset:
		return recipe_sum(SLOT_CFA, read_factored(state, false));
	case DW_CFA_val_offset_sf:
		return recipe_sum(SLOT_CFA, read_factored(state, true));
	case DW_CFA_restore:
	case DW_CFA_restore_extended:
		state->has_epilogue = true;
		return row_recipe(&state->initial, slot);
	case DW_CFA_same_value:
		return recipe_sum(slot, 0);
	case DW_CFA_register:
		return recipe_sum(read_slot(state), 0);
	case DW_CFA_expression:
		return read_expression(state, RECIPE_SAVED_AT_EXPRESSION);
	case DW_CFA_val_expression:
		return read_expression(state, RECIPE_EXPRESSION);
	case DW_CFA_undefined:
		return (struct recipe){ .kind = RECIPE_UNKNOWN };
	default:
		cursor_fail(&state->cursor);
		return (struct recipe){ .kind = RECIPE_UNKNOWN };
	}
}

static bool define_cfa(struct interpreter *state, u8 opcode)
{
	struct recipe *cfa = &state->row.cfa;
	u8 base;

	switch (opcode) {
	case DW_CFA_def_cfa:
		base = read_slot(state);
		*cfa = recipe_sum(base, cursor_uleb128(&state->cursor));
		return true;
	case DW_CFA_def_cfa_sf:
		base = read_slot(state);
		*cfa = recipe_sum(base, read_factored(state, true));
		return true;
	case DW_CFA_def_cfa_register:
		*cfa = recipe_sum(read_slot(state), cfa->kind == RECIPE_SUM ? cfa->offset : 0);
		return true;
	case DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_offset_sf: {
		s64 offset = opcode == DW_CFA_def_cfa_offset ? (s64)cursor_uleb128(&state->cursor) :
							       read_factored(state, true);

		state->has_epilogue |= offset == 0;
		if (cfa->kind == RECIPE_SUM)
			cfa->offset = offset;
		return true;
	}
	case DW_CFA_def_cfa_expression:
		*cfa = read_expression(state, RECIPE_EXPRESSION);
		return true;
	default:
		return false;
	}
}

static bool advance(struct interpreter *state, u8 opcode, u8 operand)
{
	struct cursor *cursor = &state->cursor;
	u64 units;

	switch (opcode) {
	case DW_CFA_set_loc:
		state->location = fde_read_location(state->fde, cursor);
		return true;
	case DW_CFA_advance_loc:
		units = operand;
		break;
	case DW_CFA_advance_loc1:
		units = cursor_u8(cursor);
		break;
	case DW_CFA_advance_loc2:
		units = cursor_u16(cursor);
		break;
	case DW_CFA_advance_loc4:
		units = cursor_u32(cursor);
		break;
	default:
		return false;
	}
	state->location += units * state->fde->code_alignment;
	return true;
}

static bool keep_books(struct interpreter *state, u8 opcode)
{
	switch (opcode) {
	case DW_CFA_remember_state:
		if (state->depth < REMEMBERED_MAX)
			state->remembered[state->depth++] = state->row;
		else
			cursor_fail(&state->cursor);
		return true;
	case DW_CFA_restore_state:
		if (state->depth)
			state->row = state->remembered[--state->depth];
		else
			cursor_fail(&state->cursor);
		return true;
	case DW_CFA_GNU_args_size:
		cursor_uleb128(&state->cursor);
		return true;
	/* Signatures are stripped whether or not these say that there is one. */
	case DW_CFA_AARCH64_negate_ra_state:
	case CFA_ARM64_NEGATE_RA_STATE_WITH_PC:
	case DW_CFA_nop:
		return true;
	default:
		return false;
	}
}

static bool run(struct interpreter *state, struct bytes instructions, u64 address)
{
	state->cursor = cursor_over(instructions, state->fde->swap);
	while (cursor_left(&state->cursor) && state->location <= address) {
		u8 byte = cursor_u8(&state->cursor), operand = byte & PRIMARY_OPERAND;
		bool is_primary = byte & PRIMARY_OPCODE;
		u8 opcode = is_primary ? byte & PRIMARY_OPCODE : byte;

		if (advance(state, opcode, operand) || define_cfa(state, opcode) ||
		    keep_books(state, opcode))
			continue;

		u8 slot = is_primary ? column_slot(state, operand) : read_slot(state);

		state->row.slots[slot] = read_recipe(state, opcode, slot);
		state->row.described |= BIT(slot);
	}
	return !state->cursor.failed;
}

static void make_rule(const struct interpreter *state, struct rule *rule)
{
	const struct unwind_arch *arch = state->arch;
	u8 return_slot = column_slot(state, state->fde->return_column);
	struct recipe pc = row_recipe(&state->row, return_slot);

	if (pc.kind == RECIPE_UNKNOWN) {
		rule->kind = RULE_OUTERMOST;
		return;
	}
	/* Without a link register, a return address that stays where it is says nothing. */
	if (recipe_is_register(pc, arch->pc))
		return;
	rule->kind = state->fde->is_signal_frame ? RULE_SIGNAL : RULE_TABLE;
	rule->cfa = state->row.cfa;
	rule->pc = pc;
	/* glibc's lazy binding on arm64 leaves the 16 bytes that the PLT pushed above its CFA. */
	if (arch->id == ARCH_ARM64 && rule->kind == RULE_TABLE && rule->cfa.kind == RECIPE_SUM &&
	    pc.kind == RECIPE_SAVED && pc.offset == arch->word_size &&
	    recipe_is_register(row_recipe(&state->row, arch->sp), arch->sp))
		rule_set(rule, arch->sp, recipe_sum(SLOT_CFA, 2 * arch->word_size));
	for (u64 rest = (state->row.described | BIT(return_slot)) & (BIT(SLOT_CFA) - 1); rest;
	     rest &= rest - 1) {
		u8 slot = __builtin_ctzll(rest);
		struct recipe recipe = row_recipe(&state->row, slot);

		if (slot == arch->pc || (slot == arch->sp && recipe.kind == RECIPE_UNKNOWN))
			continue;
		rule_set(rule, slot, slot == return_slot ? (struct recipe){} : recipe);
	}
}

/* Computes the row for an address. Most of the state is rarely used, so it is not zeroed. */
static bool interpret(struct interpreter *state, const struct unwind_arch *arch,
		      const struct fde *fde, u64 address)
{
	/* A CIE has no location to set, but a damaged one must still be read within its bytes. */
	struct fde common = *fde;

	common.instructions = fde->initial_instructions;
	state->arch = arch;
	state->fde = &common;
	state->location = fde->start;
	state->depth = 0;
	state->has_epilogue = false;
	state->row.cfa = (struct recipe){ .kind = RECIPE_UNKNOWN };
	state->row.described = state->initial.described = 0;

	bool is_valid = run(state, common.instructions, address);

	state->initial = state->row;
	state->fde = fde;
	return is_valid && run(state, fde->instructions, address);
}

bool cfi_describes_epilogue(const struct unwind_arch *arch, const struct fde *fde)
{
	struct interpreter state;

	return interpret(&state, arch, fde, UINT64_MAX) && state.has_epilogue;
}

void cfi_compile(const struct unwind_arch *arch, const struct fde *fde, u64 address,
		 struct rule *rule)
{
	struct interpreter state;

	if (interpret(&state, arch, fde, address))
		make_rule(&state, rule);
	else
		rule->kind = RULE_DAMAGED;
}
