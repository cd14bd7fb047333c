/*
 * A rule says how to get from a frame at one address to its caller. Unwind tables of every kind,
 * and what can be read from code that has none, are all compiled into this one form.
 */
#pragma once

#include "base/common.h"

/* A slot holds a register. Those below SLOT_DWARF_COUNT go by their DWARF numbers. */
enum {
	SLOT_DWARF_COUNT = 32,
	SLOT_PC = SLOT_DWARF_COUNT, /* where DWARF has no low number for it */
	SLOT_VECTOR_LENGTH,
	SLOT_CFA, /* the canonical frame address, while a rule is applied */
	SLOT_COUNT,
	SLOT_NONE = SLOT_COUNT,
};

enum recipe_kind {
	RECIPE_UNKNOWN,
	RECIPE_SUM,   /* base + offset */
	RECIPE_SAVED, /* in memory, at base + offset */
	RECIPE_EXPRESSION,
	RECIPE_SAVED_AT_EXPRESSION,
};

/* How to find one of the caller's values. It has no padding, so that rules compare as bytes. */
struct recipe {
	u8 kind;
	u8 base;
	u16 slot; /* where the value goes */
	u32 expression_size;
	union {
		s64 offset;
		const u8 *expression;
	};
};

enum rule_kind {
	RULE_NONE,
	RULE_NO_FILE,
	RULE_NOT_CODE,
	RULE_DAMAGED,
	RULE_OUTERMOST,
	RULE_FIBER_ROOT,  /* outermost, at a return address that was planted and made no call */
	RULE_OTHER_STACK, /* the caller's frame is on a stack that no rule leads to */
	/* These three have recipes. */
	RULE_TABLE,
	RULE_SIGNAL,   /* the caller was interrupted, and may be on another stack */
	RULE_INFERRED, /* its result counts only if it follows a call instruction */
};

/* Only the first rule_size() bytes of a stored rule exist. */
struct rule {
	u8 kind;
	bool is_generated;     /* the code is a JIT compiler's */
	bool follows_no_call;  /* the address was taken for a return address, but cannot be one */
	u8 count;	       /* of `changed` */
	u32 entry_distance;    /* with RULE_NONE: 1 + how far back the function starts, or 0 */
	u32 saved_size;	       /* see rule_measure_saved_area() */
	s32 skim;	       /* see rule_plan_skim() */
	u64 lost;	       /* the slots that are unknown in the caller */
	struct recipe cfa, pc; /* the caller's stack pointer follows from the CFA, unless changed */
	struct recipe changed[SLOT_COUNT];
};

static inline size_t rule_size(const struct rule *rule)
{
	return offsetof(struct rule, changed) + rule->count * sizeof(struct recipe);
}

static inline struct recipe recipe_sum(u8 base, s64 offset)
{
	return (struct recipe){ .kind = RECIPE_SUM, .base = base, .offset = offset };
}

static inline struct recipe recipe_saved(u8 base, s64 offset)
{
	return (struct recipe){ .kind = RECIPE_SAVED, .base = base, .offset = offset };
}

static inline bool recipe_is_register(struct recipe recipe, u8 slot)
{
	return recipe.kind == RECIPE_SUM && recipe.base == slot && recipe.offset == 0;
}

/* At most once for each slot. */
static inline void rule_set(struct rule *rule, u8 slot, struct recipe recipe)
{
	recipe.slot = slot;
	if (recipe.kind == RECIPE_UNKNOWN)
		rule->lost |= BIT(slot);
	else if (!recipe_is_register(recipe, slot))
		rule->changed[rule->count++] = recipe;
}

/*
 * Nearly every rule finds the CFA by a sum, and all else in 64-bit words just below the CFA. For
 * those this gives the size of that area, so that one check covers all its reads. Otherwise 0.
 */
static inline u32 rule_measure_saved_area(const struct rule *rule, u8 sp)
{
	u64 size = 0;

	if (rule->kind != RULE_TABLE || rule->cfa.kind != RECIPE_SUM)
		return 0;
	for (size_t i = 0; i <= rule->count; i++) {
		const struct recipe *saved = i < rule->count ? &rule->changed[i] : &rule->pc;

		if (saved->kind != RECIPE_SAVED || saved->base != SLOT_CFA ||
		    saved->offset > -(s64)sizeof(u64) || (i < rule->count && saved->slot == sp))
			return 0;
		size = MAX(size, -(u64)saved->offset);
	}
	return size <= INT32_MAX ? size : 0;
}

#define SKIM_NEVER 0
#define SKIM_KEEPS_FP 1

/*
 * Of those, nearly all need no register but the stack and frame pointers, so a walk can skim over
 * them and leave the others unread. This gives where the frame pointer is saved, from the CFA.
 */
static inline s32 rule_plan_skim(const struct rule *rule, u8 sp, u8 fp, u8 pc)
{
	if (!rule->saved_size || (rule->cfa.base != sp && rule->cfa.base != fp) ||
	    (rule->lost & (BIT(sp) | BIT(fp) | BIT(pc))))
		return SKIM_NEVER;
	for (size_t i = 0; i < rule->count; i++) {
		if (rule->changed[i].slot == fp)
			return (s32)rule->changed[i].offset;
	}
	return SKIM_KEEPS_FP;
}
