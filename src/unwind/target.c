#include "unwind/target.h"

#include "unwind/site.h"

#define TRAMPOLINE_SIZE_MAX 16

const struct target *target_for(enum arch arch, enum registers_abi abi)
{
	bool narrow = abi == REGISTERS_32BIT;

	switch (arch) {
	case ARCH_X86_64:
	case ARCH_I386: /* which is also what a 64-bit kernel tells a recorder under linux32 */
		return narrow ? &target_i386 : &target_x86_64;
	case ARCH_ARM64:
	case ARCH_ARM:
		return narrow ? &target_arm : &target_arm64;
	case ARCH_S390X:
		return narrow ? NULL : &target_s390x;
	case ARCH_RISCV64:
		return narrow ? NULL : &target_riscv64;
	default:
		return NULL;
	}
}

void target_entry_rule(const struct target *target, struct rule *rule)
{
	rule->kind = RULE_INFERRED;
	if (target->link == SLOT_NONE) {
		rule->cfa = recipe_sum(target->sp, target->word_size);
		rule->pc = recipe_saved(SLOT_CFA, -target->word_size);
	} else {
		rule->cfa = recipe_sum(target->sp, target->cfa_bias);
		rule->pc = recipe_sum(target->link, 0);
		rule->lost = BIT(target->link);
	}
}

bool target_frame_pointer_rule(const struct target *target, struct rule *rule)
{
	const struct frame_record *record = &target->frame_record;

	if (!record->exists)
		return false;
	rule->kind = RULE_INFERRED;
	rule->cfa = recipe_sum(target->fp, record->return_address + target->word_size);
	rule->pc = recipe_saved(target->fp, record->return_address);
	rule_set(rule, target->fp, recipe_saved(target->fp, record->saved_fp));
	/* Nothing says where the function saved the others. */
	rule->lost = (BIT(SLOT_DWARF_COUNT) - 1) & ~BIT(target->fp);
	if (record->ends_frame)
		rule->lost &= ~BIT(target->sp);
	return true;
}

static bool is_at(const struct site *site, const struct trampoline *trampoline, u8 offset)
{
	u8 code[TRAMPOLINE_SIZE_MAX];

	return site_read(site, -offset, code, trampoline->code_size) &&
	       memcmp(code, trampoline->code, trampoline->code_size) == 0;
}

static void describe_context(const struct target *target, u16 context, struct rule *rule)
{
	rule->kind = RULE_SIGNAL;
	rule->cfa = recipe_sum(target->sp, context);
	for (size_t i = 0; i < target->context_size; i++) {
		struct recipe saved = recipe_saved(SLOT_CFA, i * target->word_size);
		u8 slot = target->context_slots[i];

		if (slot == target->pc)
			rule->pc = saved;
		else if (slot != SLOT_NONE)
			rule_set(rule, slot, saved);
	}
}

bool target_trampoline_rule(const struct site *site, struct rule *rule)
{
	for (const struct trampoline *known = site->target->trampolines; known->code; known++) {
		if (is_at(site, known, 0) ||
		    (!site->is_return && is_at(site, known, known->call_offset))) {
			describe_context(site->target, known->context, rule);
			return true;
		}
	}
	return false;
}
