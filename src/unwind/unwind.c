#include "unwind/unwind.h"

#include "formats/perfdata/register_names.h"
#include "symbols/file_object.h"
#include "unwind/frame.h"
#include "unwind/rule_cache.h"

/* More than the largest copy of a stack can hold. */
#define FRAMES_MAX (16 * KIB)
/* A word that lies further above the stack pointer is on another stack. */
#define STACK_SIZE_MAX (8 * MIB)
/* How many callers by unwind tables confirm a guess, where the copy ends before the stack does. */
#define CONFIRMING_FRAMES 3

struct unwinder {
	enum arch arch;
	VECTOR(struct unwound_frame) frames;
	struct rule_cache rules;
};

/* One sample's way up its stack. */
struct walk {
	struct unwinder *unwinder;
	const struct scene *scene;
	struct frame_state frame;
	const struct rule *rule; /* at the frame */
};

struct error *unwinder_create(enum arch arch, struct unwinder **unwinder)
{
	TRY_ALLOC(*unwinder = calloc(1, sizeof(**unwinder)));
	(*unwinder)->arch = arch;
	return NULL;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	vector_deinit(&unwinder->frames);
	rule_cache_deinit(&unwinder->rules);
	free(unwinder);
}

static inline u64 walk_pc(const struct walk *walk)
{
	return walk->frame.values[walk->frame.target->pc];
}

static inline void find_rule(struct walk *walk)
{
	walk->rule = rule_cache_find(&walk->unwinder->rules, walk->scene, walk->frame.target,
				     walk_pc(walk), walk->frame.is_return);
}

/* A signature fills the bits above the address, and the recording does not say how many. */
static void find_rule_without_signature(struct walk *walk)
{
	static const u8 address_widths[] = { 48, 47, 42, 39, 36, 52 };
	u64 *pc = &walk->frame.values[walk->frame.target->pc], whole = *pc;

	for (size_t i = 0; i < ARRAY_SIZE(address_widths); i++) {
		*pc = whole & (BIT(address_widths[i]) - 1);
		find_rule(walk);
		if (walk->rule->kind != RULE_NOT_CODE)
			return;
	}
}

/* Moves to the caller and returns STACK_NOT_UNWOUND, or else says why the stack ends here. */
static inline enum stack_end step(struct walk *walk, const struct rule *rule)
{
	bool is_inferred = rule->kind == RULE_INFERRED;
	enum stack_end refusal = is_inferred ? STACK_NO_RULE : STACK_BAD_RULE;

	if (!frame_state_step(&walk->frame, rule))
		return walk->frame.stack.missed ? STACK_COPY_EXHAUSTED : refusal;
	if (!walk_pc(walk))
		return is_inferred ? refusal : STACK_COMPLETE;
	if (walk->frame.target->signs_returns && walk->frame.is_return)
		find_rule_without_signature(walk);
	else
		find_rule(walk);
	if (walk->rule->kind == RULE_NOT_CODE || (is_inferred && walk->rule->follows_no_call))
		return refusal;
	return STACK_NOT_UNWOUND;
}

/* Steps as if the function had done nothing to the stack since it was called. */
static bool step_from_entry(struct walk *walk)
{
	struct rule entry = {};

	target_entry_rule(walk->frame.target, &entry);
	return step(walk, &entry) == STACK_NOT_UNWOUND;
}

static bool tables_lead_outwards(struct walk walk)
{
	for (size_t count = 0; count < FRAMES_MAX; count++) {
		if (walk.rule->kind != RULE_TABLE && walk.rule->kind != RULE_SIGNAL)
			return walk.rule->kind == RULE_OUTERMOST;

		enum stack_end end = step(&walk, walk.rule);

		if (end != STACK_NOT_UNWOUND)
			return end == STACK_COMPLETE ||
			       (end == STACK_COPY_EXHAUSTED && count >= CONFIRMING_FRAMES);
	}
	return false;
}

static bool has_called(const struct walk *walk, u64 function)
{
	const struct target *target = walk->frame.target;
	struct site site;
	s64 distance;

	return target->direct_callee &&
	       rule_cache_site(walk->scene, target, walk_pc(walk), true, &site) &&
	       target->direct_callee(&site, &distance) && walk_pc(walk) + distance == function;
}

/*
 * An interrupted function without tables may have no frame at all. That is believed if the caller
 * found so calls this very function; or, for generated code, if tables lead on from it to the end.
 */
static bool leave_frameless(struct walk *walk)
{
	const struct rule *rule = walk->rule;
	struct walk trial = *walk;

	if (!step_from_entry(&trial))
		return false;
	if (rule->is_generated ? !tables_lead_outwards(trial) :
				 !has_called(&trial, walk_pc(walk) - (rule->entry_distance - 1)))
		return false;
	*walk = trial;
	return true;
}

static inline enum stack_end leave_frame(struct walk *walk)
{
	const struct rule *rule = walk->rule;

	if (likely(rule->kind == RULE_TABLE))
		return step(walk, rule);
	if (!walk->frame.is_return && (rule->is_generated || rule->entry_distance) &&
	    leave_frameless(walk))
		return STACK_NOT_UNWOUND;
	switch (rule->kind) {
	case RULE_SIGNAL:
	case RULE_INFERRED:
		return step(walk, rule);
	case RULE_OUTERMOST:
		return STACK_COMPLETE;
	case RULE_NO_FILE:
	case RULE_NOT_CODE:
		return STACK_NO_FILE;
	case RULE_DAMAGED:
		return STACK_BAD_RULE;
	default:
		return STACK_NO_RULE;
	}
}

/* A word was missing from the copy. Only if the copy is full would a larger one have held it. */
static void explain_miss(const struct stack_copy *copy, const struct sample *sample,
			 bool was_inferred, struct unwound_stack *stack)
{
	u64 wanted = copy->missed - copy->start;
	bool is_full = copy->bytes.size >= sample->user_stack_capacity;

	if (is_full && wanted > copy->bytes.size && wanted <= STACK_SIZE_MAX)
		stack->stack_wanted = wanted;
	else
		stack->end = was_inferred && copy->bytes.size ? STACK_NO_RULE : STACK_NOT_COPIED;
}

static struct error *walk_stack(struct walk *walk, const struct sample *sample, size_t max_frames,
				struct unwound_stack *stack)
{
	struct unwinder *unwinder = walk->unwinder;
	u64 mode_bits = walk->frame.target->mode_bits;
	bool was_inferred = false;

	find_rule(walk);
	while (stack->end == STACK_NOT_UNWOUND) {
		/* A signal handler returns to the start of a trampoline, which made no call. */
		struct unwound_frame frame = {
			.address = walk_pc(walk) & ~mode_bits,
			.is_return = walk->frame.is_return && walk->rule->kind != RULE_SIGNAL,
		};

		if (unwinder->frames.count == max_frames) {
			stack->end = STACK_TOO_DEEP;
			break;
		}
		TRY_ALLOC(vector_push(&unwinder->frames, frame));
		was_inferred = walk->rule->kind == RULE_INFERRED;
		stack->end = leave_frame(walk);
	}
	if (stack->end == STACK_COPY_EXHAUSTED)
		explain_miss(&walk->frame.stack, sample, was_inferred, stack);
	return unwinder->rules.out_of_memory ? error_no_memory() : NULL;
}

static bool could_run(const struct target *target, const struct scene *scene,
		      const struct sample *sample)
{
	struct frame_state frame;
	struct site site;

	if (!frame_state_init(&frame, target, sample) ||
	    !rule_cache_site(scene, target, frame.values[target->pc], false, &site))
		return false;

	const struct elf_file *file = file_object_file(site.object, NEED_CODE);

	return !file || file->arch == target->arch;
}

/* A killed recording does not name its architecture, but each samples its own set of registers. */
static const struct target *guess_target(const struct scene *scene, const struct sample *sample)
{
	const struct registers *registers = &sample->user_registers;

	for (enum arch arch = ARCH_X86_64; arch <= ARCH_RISCV64; arch++) {
		const struct target *target = target_for(arch, registers->abi);

		if (target &&
		    register_mask_general(arch) == (registers->mask & ~BIT(REGISTER_ARM64_VG)) &&
		    could_run(target, scene, sample))
			return target;
	}
	return NULL;
}

struct error *unwind_sample(struct unwinder *unwinder, const struct scene *scene,
			    const struct sample *sample, size_t max_frames,
			    struct unwound_stack *stack)
{
	*stack = (struct unwound_stack){};
	if (sample->user_registers.abi == REGISTERS_NONE)
		return NULL;

	const struct target *target =
		unwinder->arch == ARCH_UNKNOWN ?
			guess_target(scene, sample) :
			target_for(unwinder->arch, sample->user_registers.abi);
	struct walk walk = { .unwinder = unwinder, .scene = scene };

	unwinder->frames.count = 0;
	if (target && frame_state_init(&walk.frame, target, sample)) {
		TRY(walk_stack(&walk, sample, MIN(max_frames, FRAMES_MAX), stack));
	} else {
		stack->end = STACK_NO_RULE;
		if (sample->mode == CPU_MODE_USER && max_frames)
			TRY_ALLOC(vector_push(&unwinder->frames,
					      (struct unwound_frame){ .address = sample->ip }));
	}
	stack->frames = unwinder->frames.items;
	stack->count = unwinder->frames.count;
	return NULL;
}

bool unwind_leaf_caller(struct unwinder *unwinder, const struct scene *scene,
			const struct sample *sample, u64 leaf, u64 *caller)
{
	const struct target *target = &target_arm64;
	/* No other architecture's recorder asks for this one register alone. */
	bool is_arm64 = unwinder->arch == ARCH_UNKNOWN ?
				sample->user_registers.mask == BIT(REGISTER_ARM64_LR) :
				unwinder->arch == ARCH_ARM64;
	u64 link;

	if (!is_arm64 || sample->user_registers.abi != REGISTERS_64BIT ||
	    !registers_get(&sample->user_registers, REGISTER_ARM64_LR, &link))
		return false;

	const struct rule *rule = rule_cache_find(&unwinder->rules, scene, target, leaf, false);

	if (!recipe_is_register(rule->pc, target->link))
		return false;

	struct walk walk = { unwinder, scene, { .target = target, .is_return = true }, NULL };

	walk.frame.values[target->pc] = link;
	find_rule_without_signature(&walk);
	*caller = walk_pc(&walk);
	return walk.rule->kind != RULE_NOT_CODE &&
	       !(rule->kind == RULE_INFERRED && walk.rule->follows_no_call);
}
