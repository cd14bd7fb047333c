/* x86 code, cut into blocks that end with a branch. One thread at a time. */
#pragma once

#include "disasm/disasm.h"
#include "hwtrace/flow.h"

/* How a block ends, and so what a trace must say for decoding to go on. */
enum x86_exit {
	X86_FALLS_THROUGH,
	X86_DIRECT,
	X86_CONDITIONAL,
	X86_NEAR_RETURN,
	X86_INDIRECT,
};

struct x86_block {
	struct instructions instructions;
	u64 end;    /* just after the last instruction */
	u64 target; /* of a direct or conditional branch */
	u32 flags;  /* enum trace_flag */
	u8 exit;    /* enum x86_exit */
	u8 last_size;

	u8 mode, isa;
	const struct scene *scene;
};

struct x86_code {
	struct disassembler disassembler;
	struct x86_block *blocks;
};

/* All zeros is safe to deinit. */
MUST_CHECK struct error *x86_code_init(struct x86_code *code);
void x86_code_deinit(struct x86_code *code);

/* The block that starts at `address`, valid until the next call; NULL if there is no such code. */
const struct x86_block *x86_block_at(struct x86_code *code, struct flow *flow, u64 address,
				     enum isa isa);
