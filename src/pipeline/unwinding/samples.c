#include "pipeline/unwinding/samples.h"

#include "pipeline/unwinding/binaries.h"

static void spread_registers(const struct registers *sampled, struct unwind_registers *registers)
{
	const struct words values = sampled->values;
	u64 rest = sampled->mask;

	for (size_t i = 0; rest && i < values.count; i++, rest &= rest - 1)
		registers->values[__builtin_ctzll(rest)] = words_at(&values, i);
	registers->known = sampled->mask & ~rest;
}

/* A killed recording does not name its architecture, but each samples its own set of registers. */
static bool guess_arch(const struct registers *sampled, struct thread_snapshot *thread)
{
	for (enum arch arch = ARCH_X86_64; arch <= ARCH_RISCV64; arch++) {
		thread->arch = unwind_arch_for(arch, sampled->abi == REGISTERS_32BIT);
		if (thread->arch &&
		    register_mask_general(arch) == (sampled->mask & ~BIT(REGISTER_ARM64_VG)) &&
		    unwind_arch_fits(thread))
			return true;
	}
	return false;
}

bool sample_snapshot(enum arch kernel, const struct scene *scene, const struct sample *sample,
		     struct thread_snapshot *thread)
{
	const struct registers *sampled = &sample->user_registers;

	if (sampled->abi == REGISTERS_NONE)
		return false;
	spread_registers(sampled, &thread->registers);
	thread->stack = (struct stack_memory){
		.copy = sample->user_stack,
		.swap = sampled->values.swap,
		.is_full = sample->user_stack.size >= sample->user_stack_capacity,
	};
	thread->code = scene_code_map(scene);
	if (kernel == ARCH_UNKNOWN)
		return guess_arch(sampled, thread);
	thread->arch = unwind_arch_for(kernel, sampled->abi == REGISTERS_32BIT);
	return thread->arch;
}

void sample_prefetch_rule(struct unwinder *unwinder, const struct scene *scene,
			  const struct record *record)
{
	if (record->type != RECORD_SAMPLE || !event_has(record->event, SAMPLE_STACK_USER))
		return;

	struct code_map code = scene_code_map(scene);

	unwinder_prefetch(unwinder, &code, sample_peek_ip(record));
}

struct error *sample_unwind(struct unwinder *unwinder, enum arch kernel, const struct scene *scene,
			    const struct sample *sample, size_t max_frames,
			    struct unwound_stack *stack)
{
	struct thread_snapshot thread;

	*stack = (struct unwound_stack){};
	if (sample->user_registers.abi == REGISTERS_NONE)
		return NULL;
	if (sample_snapshot(kernel, scene, sample, &thread))
		TRY(unwind(unwinder, &thread, max_frames, stack));
	if (stack->count || !max_frames)
		return NULL;
	stack->end = STACK_NO_RULE;
	return sample->mode == CPU_MODE_USER ? unwind_leaf_only(unwinder, sample->ip, stack) : NULL;
}

bool sample_leaf_caller(struct unwinder *unwinder, enum arch kernel, const struct scene *scene,
			const struct sample *sample, u64 leaf, u64 *caller)
{
	const struct registers *sampled = &sample->user_registers;
	/* No other architecture's recorder asks for this one register alone. */
	bool is_arm64 = kernel == ARCH_UNKNOWN ? sampled->mask == BIT(REGISTER_ARM64_LR) :
						 kernel == ARCH_ARM64;
	u64 link;

	if (!is_arm64 || sampled->abi != REGISTERS_64BIT ||
	    !registers_get(sampled, REGISTER_ARM64_LR, &link))
		return false;

	struct code_map code = scene_code_map(scene);

	return unwind_link_register(unwinder, unwind_arch_for(ARCH_ARM64, false), &code, leaf, link,
				    caller);
}
