#include "unwind/unwind.h"

#include "unwind/frame.h"
#include "unwind/rule_cache.h"

/* More than the largest copy of a stack can hold. */
#define FRAMES_MAX (16 * KIB)
/* A word that lies further above the stack pointer is on another stack. */
#define STACK_SIZE_MAX (8 * MIB)
/* How many callers by unwind tables confirm a guess, where the copy ends before the stack does. */
#define CONFIRMING_FRAMES 3
/* Where return addresses are signed. */
#define USUAL_ADDRESS_WIDTH 48
#define MOST_SKIMMED ((size_t)256)

struct unwinder {
	VECTOR(struct unwound_frame) frames;
	struct rule_cache rules;
};

/* One thread's way up its stack. */
struct walk {
	struct unwinder *unwinder;
	const struct code_map *code;
	struct frame_state frame;
	const struct rule *rule; /* at the frame */
};

struct error *unwinder_create(struct unwinder **unwinder)
{
	TRY_ALLOC(*unwinder = aligned_alloc(CACHE_LINE, sizeof(**unwinder)));
	memset(*unwinder, 0, sizeof(**unwinder));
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

void unwinder_forget_generated_code(struct unwinder *unwinder)
{
	rule_cache_forget_generated_code(&unwinder->rules);
}

void unwinder_prefetch(struct unwinder *unwinder, const struct code_map *code, u64 address)
{
	prefetch_line(rule_cache_set_of(&unwinder->rules, code->version, address));
}

static inline u64 walk_pc(const struct walk *walk)
{
	return walk->frame.values[walk->frame.arch->pc];
}

static inline void find_rule(struct walk *walk)
{
	walk->rule = rule_cache_find(&walk->unwinder->rules, walk->code, walk->frame.arch,
				     walk_pc(walk), walk->frame.is_return);
}

/* A signature fills the bits above the address, and the recording does not say how many. */
static void find_rule_without_signature(struct walk *walk)
{
	static const u8 address_widths[] = { USUAL_ADDRESS_WIDTH, 47, 42, 39, 36, 52 };
	u64 *pc = &walk->frame.values[walk->frame.arch->pc], whole = *pc;

	for (size_t i = 0; i < ARRAY_SIZE(address_widths); i++) {
		*pc = whole & (BIT(address_widths[i]) - 1);
		find_rule(walk);
		if (walk->rule->kind != RULE_NOT_CODE)
			return;
	}
}

static inline void find_rule_at_caller(struct walk *walk)
{
	if (walk->frame.arch->signs_returns && walk->frame.is_return)
		find_rule_without_signature(walk);
	else
		find_rule(walk);
}

/* Moves to the caller and returns STACK_NOT_UNWOUND, or else says why the stack ends here. */
static inline enum stack_end step(struct walk *walk, const struct rule *rule)
{
	bool is_inferred = rule->kind == RULE_INFERRED;
	enum stack_end refusal = is_inferred ? STACK_NO_RULE : STACK_BAD_RULE;

	if (!frame_state_step_quickly(&walk->frame, rule) && !frame_state_step(&walk->frame, rule))
		return walk->frame.stack.missed ? STACK_COPY_EXHAUSTED : refusal;
	if (!walk_pc(walk))
		return is_inferred ? refusal : STACK_COMPLETE;
	find_rule_at_caller(walk);
	if (walk->rule->kind == RULE_NOT_CODE || (is_inferred && walk->rule->follows_no_call))
		return refusal;
	return STACK_NOT_UNWOUND;
}

/* Steps as if the function had done nothing to the stack since it was called. */
static bool step_from_entry(struct walk *walk)
{
	struct rule entry = {};

	make_entry_rule(walk->frame.arch, &entry);
	return step(walk, &entry) == STACK_NOT_UNWOUND;
}

static bool tables_lead_outwards(struct walk walk)
{
	for (size_t count = 0; count < FRAMES_MAX; count++) {
		if (walk.rule->kind != RULE_TABLE && walk.rule->kind != RULE_SIGNAL)
			return walk.rule->kind == RULE_OUTERMOST ||
			       walk.rule->kind == RULE_FIBER_ROOT;

		enum stack_end end = step(&walk, walk.rule);

		if (end != STACK_NOT_UNWOUND)
			return end == STACK_COMPLETE ||
			       (end == STACK_COPY_EXHAUSTED && count >= CONFIRMING_FRAMES);
	}
	return false;
}

static bool has_called(const struct walk *walk, u64 function)
{
	const struct unwind_arch *arch = walk->frame.arch;
	struct code_address here;
	s64 distance;

	return arch->direct_callee &&
	       code_address_find(walk->code, arch, walk_pc(walk), true, &here) &&
	       arch->direct_callee(&here, &distance) && walk_pc(walk) + distance == function;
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

/*
 * Of a blocked thread we may know only the stack pointer. The prologue tells where the frame
 * pointer is from there, unless the stack has grown since, so that is believed only if the caller
 * found so calls this very function, or if tables lead on from it to the end.
 */
static void recover_frame_pointer(struct walk *walk)
{
	const struct unwind_arch *arch = walk->frame.arch;
	struct walk recovered = *walk;
	struct code_address here;
	u64 distance, size, sp;

	if (!arch->frame_size || !frame_state_get(&walk->frame, arch->sp, &sp) ||
	    !code_address_find(walk->code, arch, walk_pc(walk), walk->frame.is_return, &here) ||
	    !code_entry_distance(&here, &distance) || !arch->frame_size(&here, distance, &size))
		return;
	recovered.frame.values[arch->fp] = sp + size;
	recovered.frame.known |= BIT(arch->fp);

	struct walk trial = recovered;

	if (step(&trial, trial.rule) == STACK_NOT_UNWOUND && !trial.rule->follows_no_call &&
	    (has_called(&trial, walk_pc(walk) - distance) || tables_lead_outwards(trial)))
		walk->frame = recovered.frame;
}

/*
 * A runtime starts a fiber with a frame pointer of zero and a return address that follows no call,
 * as Erlang does for each process. Either alone is common in generated code.
 */
static bool is_generated_root(const struct walk *walk)
{
	const struct unwind_arch *arch = walk->frame.arch;
	struct code_address here;
	u64 fp;

	return walk->rule->is_generated && walk->frame.is_return &&
	       frame_state_get(&walk->frame, arch->fp, &fp) && !fp &&
	       code_address_find(walk->code, arch, walk_pc(walk), true, &here) &&
	       !arch->follows_call(&here);
}

static inline enum stack_end leave_frame(struct walk *walk)
{
	const struct rule *rule = walk->rule;

	if (likely(rule->kind == RULE_TABLE)) {
		if (unlikely(!(walk->frame.known & BIT(rule->cfa.base))) &&
		    rule->cfa.kind == RECIPE_SUM && rule->cfa.base == walk->frame.arch->fp)
			recover_frame_pointer(walk);
		return step(walk, rule);
	}
	if (!walk->frame.is_return && (rule->is_generated || rule->entry_distance) &&
	    leave_frameless(walk))
		return STACK_NOT_UNWOUND;
	switch (rule->kind) {
	case RULE_SIGNAL:
		return step(walk, rule);
	case RULE_INFERRED:
		return is_generated_root(walk) ? STACK_COMPLETE : step(walk, rule);
	case RULE_OTHER_STACK:
		return STACK_NOT_COPIED;
	case RULE_OUTERMOST:
	case RULE_FIBER_ROOT:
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
static void explain_miss(const struct stack_access *reader, bool was_inferred,
			 struct unwound_stack *stack)
{
	u64 wanted = reader->missed - reader->start;
	size_t copied = reader->memory.copy.size;

	stack->missed = reader->missed;
	if (reader->memory.is_full && wanted > copied && wanted <= STACK_SIZE_MAX)
		stack->stack_wanted = wanted;
	else
		stack->end = was_inferred && copied ? STACK_NO_RULE : STACK_NOT_COPIED;
}

static inline bool can_skim(const struct walk *walk)
{
	const struct frame_state *frame = &walk->frame;
	u64 needed = BIT(frame->arch->sp) | BIT(frame->arch->fp);

	return walk->rule->skim != SKIM_NEVER && (frame->known & needed) == needed &&
	       frame->values[frame->arch->sp] == frame->floor &&
	       frame->floor >= frame->stack.start && !frame->stack.memory.swap;
}

/*
 * The hot loop: leaves up to `most` usual frames, as step() would. It reads only three registers.
 * The rest are restored afterwards, unless the stack has ended.
 */
static struct error *skim(struct walk *walk, size_t most)
{
	struct unwinder *unwinder = walk->unwinder;
	struct frame_state *state = &walk->frame;
	const struct unwind_arch *arch = state->arch;
	const struct bytes copy = state->stack.memory.copy;
	const struct rule *rule = walk->rule, *passed[MOST_SKIMMED];
	u64 start = state->stack.start,
	    pc_mask = arch->signs_returns ? BIT(USUAL_ADDRESS_WIDTH) - 1 : UINT64_MAX;
	u64 sp = state->floor, fp = state->values[arch->fp], pc = walk_pc(walk);
	const u64 tag = rule_tag(walk->code, arch, true), mode_mask = ~(u64)arch->mode_bits;
	const u8 sp_slot = arch->sp;
	size_t count = 0;

	TRY_ALLOC(vector_reserve(&unwinder->frames, unwinder->frames.count + most + 1));

	struct unwound_frame *frames = unwinder->frames.items + unwinder->frames.count;

	for (; count < most && rule->skim != SKIM_NEVER; count++) {
		u64 cfa = (rule->cfa.base == sp_slot ? sp : fp) + rule->cfa.offset;

		if (unlikely(cfa < sp || cfa - sp < rule->saved_size || cfa - start > copy.size))
			break;

		const u8 *at_cfa = copy.data + (cfa - start);
		u64 caller = load_u64(at_cfa + rule->pc.offset, false) & pc_mask;

		if (unlikely(!caller))
			break;

		const struct rule *next =
			rule_cache_recall(&unwinder->rules, caller, tag) ?:
				rule_cache_find_slowly(&unwinder->rules, walk->code, arch, caller,
						       true);

		if (unlikely(next->kind == RULE_NOT_CODE))
			break;
		frames[count] = (struct unwound_frame){ pc & mode_mask, sp, true };
		passed[count] = rule;
		if (rule->skim != SKIM_KEEPS_FP)
			fp = load_u64(at_cfa + rule->skim, false);
		sp = cfa;
		pc = caller;
		rule = next;
	}
	if (!count)
		return NULL;
	frames[0].is_return = state->is_return;
	unwinder->frames.count += count;
	for (size_t i = 0; i < count && rule->kind != RULE_OUTERMOST; i++)
		frame_state_step_quickly(state, passed[i]);
	state->values[arch->pc] = pc;
	state->floor = sp;
	state->is_return = true;
	walk->rule = rule;
	return NULL;
}

static struct error *walk_stack(struct walk *walk, size_t max_frames, struct unwound_stack *stack)
{
	struct unwinder *unwinder = walk->unwinder;
	u64 mode_bits = walk->frame.arch->mode_bits;
	bool was_inferred = false;

	find_rule(walk);
	while (stack->end == STACK_NOT_UNWOUND) {
		if (likely(can_skim(walk)))
			TRY(skim(walk, MIN(max_frames - unwinder->frames.count, MOST_SKIMMED)));

		/* A signal handler or a fiber returns to the start of code that made no call. */
		struct unwound_frame frame = {
			.address = walk_pc(walk) & ~mode_bits,
			.stack_pointer = walk->frame.floor,
			.is_return = walk->frame.is_return && walk->rule->kind != RULE_SIGNAL &&
				     walk->rule->kind != RULE_FIBER_ROOT,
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
		explain_miss(&walk->frame.stack, was_inferred, stack);
	return unwinder->rules.out_of_memory ? error_no_memory() : NULL;
}

struct error *unwind(struct unwinder *unwinder, const struct thread_snapshot *thread,
		     size_t max_frames, struct unwound_stack *stack)
{
	struct walk walk;

	walk.unwinder = unwinder;
	walk.code = &thread->code;
	*stack = (struct unwound_stack){};
	unwinder->frames.count = 0;
	if (frame_state_init(&walk.frame, thread))
		TRY(walk_stack(&walk, MIN(max_frames, FRAMES_MAX), stack));
	else
		stack->end = STACK_NO_RULE;
	stack->frames = unwinder->frames.items;
	stack->count = unwinder->frames.count;
	return NULL;
}

struct error *unwind_leaf_only(struct unwinder *unwinder, u64 address, struct unwound_stack *stack)
{
	unwinder->frames.count = 0;
	TRY_ALLOC(vector_push(&unwinder->frames, (struct unwound_frame){ .address = address }));
	*stack = (struct unwound_stack){ unwinder->frames.items, 1, .end = STACK_NO_RULE };
	return NULL;
}

bool unwind_arch_fits(const struct thread_snapshot *thread)
{
	const struct unwind_arch *arch = thread->arch;
	struct frame_state frame;
	struct code_address here;

	if (!frame_state_init(&frame, thread) ||
	    !code_address_find(&thread->code, arch, frame.values[arch->pc], false, &here))
		return false;

	const struct elf_file *file = here.binary.ops->file(here.binary.handle);

	return !file || file->arch == arch->id;
}

bool unwind_link_register(struct unwinder *unwinder, const struct unwind_arch *arch,
			  const struct code_map *code, u64 leaf, u64 link, u64 *caller)
{
	const struct rule *rule = rule_cache_find(&unwinder->rules, code, arch, leaf, false);

	if (!recipe_is_register(rule->pc, arch->link))
		return false;

	struct walk walk = { unwinder, code, { .arch = arch, .is_return = true }, NULL };

	walk.frame.values[arch->pc] = link;
	find_rule_at_caller(&walk);
	*caller = walk_pc(&walk);
	return walk.rule->kind != RULE_NOT_CODE &&
	       !(rule->kind == RULE_INFERRED && walk.rule->follows_no_call);
}

static bool lacks_frame(const struct code_address *leaf, const struct rule *rule,
			bool has_link_register)
{
	const struct unwind_arch *arch = leaf->arch;

	if (rule->kind != RULE_TABLE && rule->kind != RULE_INFERRED)
		return false;
	if (arch->link != SLOT_NONE)
		return arch->id == ARCH_ARM64 && !has_link_register &&
		       recipe_is_register(rule->pc, arch->link);
	if (rule->cfa.kind != RECIPE_SUM || rule->cfa.base != arch->sp)
		return false;
	/* Simulation and Go's tables count from the stack pointer even where there is a frame. */
	return rule->cfa.offset == arch->word_size ||
	       (rule->kind == RULE_TABLE && !code_is_go(leaf));
}

bool unwind_chain_skips_caller(struct unwinder *unwinder, const struct code_map *code, u64 leaf,
			       u64 next, bool has_link_register)
{
	struct code_address here = {};

	if (!code->find(code->context, leaf, &here.binary, &here.offset) ||
	    code_binary_kind(&here) != BINARY_FILE)
		return false;
	here.file = here.binary.ops->file(here.binary.handle);
	here.arch = here.file ? unwind_arch_for(here.file->arch, !here.file->is_64bit) : NULL;
	if (!here.arch ||
	    !lacks_frame(&here, rule_cache_find(&unwinder->rules, code, here.arch, leaf, false),
			 has_link_register))
		return false;

	/* A chain that some tool has unwound holds no true return addresses, but each less one. */
	const struct rule *caller = rule_cache_find(&unwinder->rules, code, here.arch, next, true);

	return caller->kind != RULE_NOT_CODE && !caller->follows_no_call;
}
