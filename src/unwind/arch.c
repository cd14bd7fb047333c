#include "unwind/arch.h"

#include "unwind/code.h"

#define TRAMPOLINE_SIZE_MAX 16

const struct unwind_arch *unwind_arch_for(enum arch kernel, bool is_32bit)
{
	switch (kernel) {
	case ARCH_X86_64:
	case ARCH_I386: /* which is also what a 64-bit kernel tells a recorder under linux32 */
		return is_32bit ? &unwind_i386 : &unwind_x86_64;
	case ARCH_ARM64:
	case ARCH_ARM:
		return is_32bit ? &unwind_arm : &unwind_arm64;
	case ARCH_S390X:
		return is_32bit ? NULL : &unwind_s390x;
	case ARCH_RISCV64:
		return is_32bit ? NULL : &unwind_riscv64;
	default:
		return NULL;
	}
}

void make_entry_rule(const struct unwind_arch *arch, struct rule *rule)
{
	rule->kind = RULE_INFERRED;
	if (arch->link == SLOT_NONE) {
		rule->cfa = recipe_sum(arch->sp, arch->word_size);
		rule->pc = recipe_saved(SLOT_CFA, -arch->word_size);
	} else {
		rule->cfa = recipe_sum(arch->sp, arch->cfa_bias);
		rule->pc = recipe_sum(arch->link, 0);
		rule->lost = BIT(arch->link);
	}
}

bool make_frame_pointer_rule(const struct unwind_arch *arch, struct rule *rule)
{
	const struct frame_record *record = &arch->frame_record;

	if (!record->exists)
		return false;
	rule->kind = RULE_INFERRED;
	rule->cfa = recipe_sum(arch->fp, record->return_address + arch->word_size);
	rule->pc = recipe_saved(arch->fp, record->return_address);
	rule_set(rule, arch->fp, recipe_saved(arch->fp, record->saved_fp));
	/* Nothing says where the function saved the others. */
	rule->lost = (BIT(SLOT_DWARF_COUNT) - 1) & ~BIT(arch->fp);
	if (record->ends_frame)
		rule->lost &= ~BIT(arch->sp);
	return true;
}

static bool is_at(const struct code_address *here, const struct trampoline *trampoline, u8 offset)
{
	u8 code[TRAMPOLINE_SIZE_MAX];

	return code_read(here, -offset, code, trampoline->code_size) &&
	       memcmp(code, trampoline->code, trampoline->code_size) == 0;
}

static void describe_context(const struct unwind_arch *arch, u16 context, struct rule *rule)
{
	rule->kind = RULE_SIGNAL;
	rule->cfa = recipe_sum(arch->sp, context);
	for (size_t i = 0; i < arch->context_size; i++) {
		struct recipe saved = recipe_saved(SLOT_CFA, i * arch->word_size);
		u8 slot = arch->context_slots[i];

		if (slot == arch->pc)
			rule->pc = saved;
		else if (slot != SLOT_NONE)
			rule_set(rule, slot, saved);
	}
}

bool make_trampoline_rule(const struct code_address *here, struct rule *rule)
{
	for (const struct trampoline *known = here->arch->trampolines; known->code; known++) {
		if (is_at(here, known, 0) ||
		    (!here->is_return && is_at(here, known, known->call_offset))) {
			describe_context(here->arch, known->context, rule);
			return true;
		}
	}
	return false;
}
