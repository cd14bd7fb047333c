/*
 * Most JIT compilers keep a frame pointer, but HotSpot's do not unless asked, and CPython's
 * trampolines have none. Generated code is full of calls that never return, so it is simulated only
 * along paths without a call. Otherwise the nearest prologue before the address tells.
 */
#include "unwind/arch/x86_generated.h"

#include "unwind/arch/x86_pattern.h"
#include "unwind/arch/x86_simulation.h"

#define PROLOGUE_REACH (32 * KIB)
#define CHUNK_SIZE (4 * KIB)
#define PATTERN_SIZE_MAX 16

struct prologue {
	struct pattern pattern;
	u8 push_end; /* where rbp has been pushed; 0 if it is stored later */
	u8 size_at,
		size_of_size; /* of the operand that says how much is reserved; 0 with rbp set */
};

static const struct prologue prologues[] = {
	/* push %rbp; mov %rsp, %rbp */
	{ PATTERN("\x55\x48\x89\xe5"), .push_end = 1 },
	{ PATTERN("\x55\x48\x8b\xec"), .push_end = 1 },
	/* HotSpot: a probe of the stack; push %rbp; sub $N, %rsp */
	{ PATTERN("\x89\x84\x24???\xff\x55\x48\x83\xec?"), 8, 11, 1 },
	{ PATTERN("\x89\x84\x24???\xff\x55\x48\x81\xec????"), 8, 11, 4 },
	/* HotSpot, for a small frame: sub $N, %rsp; mov %rbp, N-8(%rsp) */
	{ PATTERN("\x48\x81\xec????\x48\x89\x6c\x24?"), 0, 3, 4 },
};

static const struct prologue *match_prologue(const u8 *code, size_t size)
{
	for (size_t i = 0; i < ARRAY_SIZE(prologues); i++) {
		if (code[0] == (u8)prologues[i].pattern.bytes[0] &&
		    pattern_matches(&prologues[i].pattern, code, size))
			return &prologues[i];
	}
	return NULL;
}

/* The nearest that begins at or before the address, and how far back that is. */
static const struct prologue *find_prologue(const struct code_address *here, u64 *distance)
{
	u8 code[CHUNK_SIZE + PATTERN_SIZE_MAX];
	u64 reach;

	if (!code_function(here, &reach))
		reach = MIN(PROLOGUE_REACH, here->offset);
	/* Whatever page has one readable byte is all readable. */
	for (u64 searched = 0; searched <= reach;) {
		size_t size = MIN((here->offset - searched) % CHUNK_SIZE, reach - searched) + 1;
		s64 start = -(s64)(searched + size - 1);
		size_t read = size + PATTERN_SIZE_MAX;

		if (!code_read(here, start, code, read) &&
		    !code_read(here, start, code, read = size))
			return NULL;
		for (size_t at = size; at--;) {
			const struct prologue *found = match_prologue(code + at, read - at);

			if (found) {
				*distance = -start - at;
				return found;
			}
		}
		searched += size;
	}
	return NULL;
}

/* In each of HotSpot's frames, the caller's rbp lies just below the return address. */
static bool infer_from_prologue(const struct code_address *here, const struct prologue *prologue,
				u64 distance, struct rule *rule)
{
	const s64 word = sizeof(u64);
	u8 operand[sizeof(u32)] = {};
	s64 size = prologue->push_end && distance >= prologue->push_end ? word : 0;

	if (!code_read(here, prologue->size_at - distance, operand, prologue->size_of_size))
		return false;
	if (distance > prologue->size_at)
		size += load_u32(operand, HOST_BIG_ENDIAN);
	make_entry_rule(here->arch, rule);
	rule->cfa.offset += size;
	if (distance >= prologue->pattern.size)
		rule_set(rule, here->arch->fp, recipe_saved(SLOT_CFA, -2 * word));
	return true;
}

bool x86_infer_in_generated(const struct code_address *here, struct rule *rule)
{
	u64 distance;

	if (here->file || here->arch->word_size != sizeof(u64))
		return false;
	if (!here->is_return && simulate_return(here, &x86_instructions_until_call, rule))
		return true;

	const struct prologue *prologue = find_prologue(here, &distance);

	if (!prologue)
		return here->is_return && simulate_return(here, &x86_instructions_until_call, rule);
	return prologue->size_at && infer_from_prologue(here, prologue, distance, rule);
}
