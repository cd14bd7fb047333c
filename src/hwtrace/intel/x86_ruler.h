/* The sizes of x86 instructions. One thread at a time. */
#pragma once

#include "hwtrace/intel/libipt.h"

/* libipt measures instructions only while it follows a trace, so it gets a made-up one. */
struct x86_ruler {
	const struct libipt *library;
	struct pt_insn_decoder *decoder;
	u8 trace[32];
	struct bytes code;
};

/* The ruler must not move afterwards. All zeros is safe to deinit. */
MUST_CHECK struct error *x86_ruler_init(struct x86_ruler *ruler, const struct libipt *library);
void x86_ruler_deinit(struct x86_ruler *ruler);

/* The size of the instruction that `code` starts with; 0 if there is no whole one. */
u8 x86_measure(struct x86_ruler *ruler, struct bytes code, enum pt_exec_mode width);
