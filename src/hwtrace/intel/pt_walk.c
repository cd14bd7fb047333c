#include "hwtrace/intel/pt_walk.h"

/* More direct branches in a row than this are taken for a loop that nothing in the trace ends. */
#define MAX_DIRECT_BRANCHES 4096

void pt_walk_lose(struct pt_walk *walk)
{
	walk->state = WALK_LOST;
	walk->outcome_count = 0;
	/* Calls that we do not see will be above these in the hardware's stack. */
	walk->return_count = 0;
}

static void fail(struct pt_walk *walk, enum gap kind)
{
	flow_gap(walk->flow, kind, walk->ip);
	pt_walk_lose(walk);
}

static void push_return(struct pt_walk *walk, u64 address)
{
	walk->return_top = (walk->return_top + 1) % PT_RETURN_STACK_SIZE;
	walk->returns[walk->return_top] = address;
	walk->return_count = MIN(walk->return_count + 1, PT_RETURN_STACK_SIZE);
}

static u64 pop_return(struct pt_walk *walk)
{
	u64 address = walk->returns[walk->return_top];

	if (!walk->return_count)
		return 0;
	walk->return_count--;
	walk->return_top = (walk->return_top + PT_RETURN_STACK_SIZE - 1) % PT_RETURN_STACK_SIZE;
	return address;
}

void pt_walk_apply_modes(struct pt_walk *walk)
{
	walk->isa = walk->next_isa;
	walk->flow->context.in_guest = walk->next_in_guest;
}

static void add_branch(struct pt_walk *walk, struct flow_branch branch)
{
	branch.to_mode = flow_mode(walk->flow, branch.to);
	branch.flags |= walk->in_transaction ? TRACE_IN_TRANSACTION : 0;
	if (branch.from && branch.to &&
	    mode_is_guest(branch.from_mode) != mode_is_guest(branch.to_mode)) {
		/* As perf has it: a half for each machine, since a sample belongs to only one. */
		struct flow_branch leaving = branch;

		leaving.to = branch.from = branch.size = 0;
		flow_branch(walk->flow, leaving);
	}
	flow_branch(walk->flow, branch);
}

static struct step *run_block(struct pt_walk *walk, const struct x86_block *block)
{
	struct step *step = flow_instructions(walk->flow, block->mode, block->instructions);

	walk->ip = block->end;
	return step;
}

static void take_branch(struct pt_walk *walk, const struct x86_block *block, u64 to, u32 flags)
{
	/* A call to the next instruction has no return, and the hardware knows. */
	if (block->flags == (TRACE_BRANCH | TRACE_CALL) && to != block->end && !flags)
		push_return(walk, block->end);
	run_block(walk, block);
	add_branch(walk, (struct flow_branch){ .flags = block->flags | flags,
					       .size = block->last_size,
					       .from = block->end - block->last_size,
					       .to = to,
					       .from_mode = block->mode });
	walk->ip = to;
}

/* Runs the part of the block before `ip`, if an instruction of it starts there. */
static bool stop_within(struct pt_walk *walk, const struct x86_block *block, u64 ip)
{
	struct instructions part = { block->instructions.start, block->instructions.sizes, 0, 0 };
	u64 at = part.start;

	if (ip < at || ip >= block->end)
		return false;
	while (at < ip)
		at += instruction_size(&part, part.count++);
	if (at != ip)
		return false;
	flow_instructions(walk->flow, block->mode, part);
	walk->ip = ip;
	return true;
}

/* Where a walk ends early; 0 for nowhere. */
struct goal {
	u64 instruction, direct_target;
};

/* Runs what needs no trace, and gives the block that does. NULL if lost, or at the instruction. */
static const struct x86_block *run_ahead(struct pt_walk *walk, struct goal goal)
{
	for (size_t branches = 0; branches < MAX_DIRECT_BRANCHES;) {
		const struct x86_block *block;

		if (goal.instruction && walk->ip == goal.instruction)
			return NULL;
		block = x86_block_at(&walk->code, walk->flow, walk->ip, walk->isa);
		if (!block) {
			fail(walk, GAP_NO_CODE);
			return NULL;
		}
		if (stop_within(walk, block, goal.instruction))
			return NULL;
		if (block->exit == X86_FALLS_THROUGH) {
			run_block(walk, block);
		} else if (block->exit == X86_DIRECT && block->target != goal.direct_target) {
			take_branch(walk, block, block->target, 0);
			branches++;
		} else {
			return block;
		}
	}
	fail(walk, GAP_ENDLESS_LOOP);
	return NULL;
}

static void take_compressed_return(struct pt_walk *walk, const struct x86_block *block, bool taken)
{
	u64 to = taken ? pop_return(walk) : 0;

	if (to) {
		take_branch(walk, block, to, 0);
	} else if (taken) {
		/* Its call was in code that we could not follow. */
		run_block(walk, block);
		walk->ip -= block->last_size;
		fail(walk, GAP_NO_CODE);
	} else {
		fail(walk, GAP_MISMATCH);
	}
}

static void use_outcomes(struct pt_walk *walk)
{
	while (walk->outcome_count) {
		const struct x86_block *block = run_ahead(walk, (struct goal){});
		bool taken;

		if (!block || !(block->exit == X86_CONDITIONAL ||
				(block->exit == X86_NEAR_RETURN && walk->returns_compressed)))
			return;
		taken = walk->outcomes >> --walk->outcome_count & 1;
		if (block->exit == X86_NEAR_RETURN)
			take_compressed_return(walk, block, taken);
		else if (taken)
			take_branch(walk, block, block->target, 0);
		else
			run_block(walk, block)->flags = TRACE_CONDITIONAL;
	}
}

void pt_walk_outcomes(struct pt_walk *walk, u64 outcomes, u8 count)
{
	if (walk->state != WALK_ON)
		return;
	if (walk->outcome_count) {
		fail(walk, GAP_MISMATCH);
		return;
	}
	walk->outcomes = outcomes;
	walk->outcome_count = count;
	use_outcomes(walk);
}

static void arrive(struct pt_walk *walk, u64 ip)
{
	walk->ip = ip;
	walk->outcome_count = 0;
	walk->state = ip && !walk->quick ? WALK_ON : WALK_LOST;
	if (ip && walk->quick)
		flow_instructions(walk->flow, flow_mode(walk->flow, ip),
				  (struct instructions){ .start = ip, .count = 1 });
}

void pt_walk_begin(struct pt_walk *walk, u64 ip)
{
	pt_walk_apply_modes(walk);
	flow_arrive(walk->flow);
	if (ip)
		add_branch(walk, (struct flow_branch){ .flags = TRACE_BEGIN, .to = ip });
	arrive(walk, ip);
}

void pt_walk_resume(struct pt_walk *walk, u64 ip)
{
	if (flow_mode(walk->flow, ip) == CPU_MODE_USER)
		flow_arrive(walk->flow);
	if (ip && !walk->quick) {
		if (!x86_block_at(&walk->code, walk->flow, ip, walk->isa)) {
			walk->ip = ip;
			fail(walk, GAP_NO_CODE);
			return;
		}
		add_branch(walk, (struct flow_branch){ .flags = TRACE_BEGIN, .to = ip });
	}
	arrive(walk, ip);
}

void pt_walk_jump(struct pt_walk *walk, u64 to)
{
	const struct x86_block *block =
		walk->state == WALK_ON ? run_ahead(walk, (struct goal){}) : NULL;

	if (block && (block->exit == X86_CONDITIONAL || !to)) {
		fail(walk, GAP_MISMATCH);
		block = NULL;
	}
	pt_walk_apply_modes(walk);
	if (!block) {
		pt_walk_resume(walk, to);
		return;
	}
	if (block->exit == X86_NEAR_RETURN)
		pop_return(walk);
	take_branch(walk, block, to, 0);
	use_outcomes(walk);
}

void pt_walk_end(struct pt_walk *walk, u64 to)
{
	const struct x86_block *block =
		walk->state == WALK_ON ? run_ahead(walk, (struct goal){ .direct_target = to }) :
					 NULL;

	pt_walk_apply_modes(walk);
	if (block) {
		if (block->exit == X86_NEAR_RETURN)
			pop_return(walk);
		take_branch(walk, block, to, TRACE_END);
	} else if (to && walk->quick) {
		add_branch(walk, (struct flow_branch){ .flags = TRACE_END, .to = to });
	}
	walk->state = WALK_OFF;
	walk->outcome_count = 0;
}

void pt_walk_reach(struct pt_walk *walk, u64 ip)
{
	if (walk->quick)
		arrive(walk, ip);
	else if (ip && walk->state == WALK_ON &&
		 run_ahead(walk, (struct goal){ .instruction = ip }))
		fail(walk, GAP_MISMATCH);
}

void pt_walk_divert(struct pt_walk *walk, u64 from, u64 to, u32 flags)
{
	struct flow_branch branch = { flags, 0, from, to,
				      .from_mode = flow_mode(walk->flow, from) };

	if (walk->flow->context.in_guest && !walk->next_in_guest && to)
		branch.flags = TRACE_CALL | TRACE_ASYNC | TRACE_VM_EXIT | (flags & TRACE_END);
	pt_walk_apply_modes(walk);
	if (from || to)
		add_branch(walk, branch);
	arrive(walk, flags & TRACE_END ? 0 : to);
	if (flags & TRACE_END)
		walk->state = WALK_OFF;
}
