/* Intel Branch Trace Store: a list of branches, without times. Code only tells their kinds. */
#include "hwtrace/intel/bts_record.h"
#include "hwtrace/intel/x86.h"

static struct error *bts_open(struct trace *trace, struct cursor metadata)
{
	u64 pmu_type = cursor_u64(&metadata);

	trace->clock.shift = cursor_u64(&metadata);
	trace->clock.multiplier = cursor_u64(&metadata);
	trace->clock.zero = cursor_u64(&metadata);
	trace->clock.known = cursor_u64(&metadata) && trace->clock.multiplier;
	trace->snapshots = cursor_u64(&metadata);
	if (metadata.failed)
		return trace_bad_metadata(trace);
	return trace_find_source(trace, pmu_type);
}

static struct error *bts_init(void *code, struct flow *flow UNUSED)
{
	return x86_code_init(code);
}

static void bts_deinit(void *code)
{
	x86_code_deinit(code);
}

/* Whether the block's first instruction can have made this branch. */
static bool explains(const struct x86_block *block, const struct flow_branch *branch)
{
	if (block->instructions.count > 1 || block->exit == X86_FALLS_THROUGH)
		return false;
	if (block->exit == X86_DIRECT || block->exit == X86_CONDITIONAL)
		return block->target == branch->to;
	return branch->from_mode == branch->to_mode ||
	       (block->flags & (TRACE_SYSCALL | TRACE_INTERRUPT));
}

static void classify(struct x86_code *code, struct flow *flow, struct flow_branch *branch)
{
	bool narrow = flow->trace->recording->environment.arch == ARCH_I386;
	const struct x86_block *block =
		x86_block_at(code, flow, branch->from, narrow ? ISA_X86_32 : ISA_X86_64);

	if (!block) {
		flow_gap(flow, GAP_NO_CODE, branch->from);
	} else if (explains(block, branch)) {
		branch->flags = block->flags;
		branch->size = block->last_size;
	} else {
		branch->flags = TRACE_HARDWARE_INTERRUPT;
	}
}

static size_t bts_decode(void *code, struct flow *flow, struct bytes data)
{
	struct bts_record record;
	size_t at = 0, size;

	while (!flow_full(flow) &&
	       (size = bts_record_parse((struct bytes){ data.data + at, data.size - at },
					&record))) {
		struct flow_branch branch = {
			.flags = (record.from ? 0 : TRACE_BEGIN) | (record.to ? 0 : TRACE_END),
			.from = record.from,
			.to = record.to,
			.from_mode = flow_mode(flow, record.from),
			.to_mode = flow_mode(flow, record.to),
		};

		at += size;
		if (!branch.flags)
			classify(code, flow, &branch);
		if (record.from || record.to)
			flow_branch(flow, branch);
	}
	return at;
}

const struct hwtrace_format intel_bts_format = {
	.name = "Intel BTS",
	.default_letters = {
		[ITRACE_FOR_PROFILE] = "be",
		[ITRACE_FOR_LISTING] = "ce",
		[ITRACE_FOR_REWRITING] = "be",
	},
	.events = BIT(TRACE_EVENT_BRANCHES),
	.reference_is_clock = true,
	.restarts_apart = true,
	.open = bts_open,
	.close = free,
	.decoder_size = sizeof(struct x86_code),
	.init = bts_init,
	.deinit = bts_deinit,
	.decode = bts_decode,
};
