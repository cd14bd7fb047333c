/*
 * Recovers user call chains from the registers and stack copies in samples. A frame is given only
 * if a rule leads to it and it lies in code; otherwise the stack ends, and says why.
 */
#pragma once

#include "base/arch.h"
#include "formats/perfdata/sample.h"
#include "state/scene.h"

enum stack_end {
	STACK_NOT_UNWOUND, /* the kernel supplied the chain, or there is none */
	STACK_COMPLETE,
	STACK_COPY_EXHAUSTED,
	STACK_NOT_COPIED, /* a larger copy would not help */
	STACK_NO_FILE,
	STACK_NO_RULE,
	STACK_BAD_RULE,
	STACK_TOO_DEEP,
	STACK_END_COUNT,
};

/* The cause completes "the stack ends because". */
const struct unknown_text *stack_end_describe(enum stack_end end);

struct unwound_frame {
	u64 address;
	bool is_return; /* else it is where the thread was interrupted, as below a signal frame */
};

/* Valid until the unwinder is used again. */
struct unwound_stack {
	const struct unwound_frame *frames; /* leaf first */
	size_t count;
	enum stack_end end;
	u64 stack_wanted; /* with STACK_COPY_EXHAUSTED: at least this large a copy was needed */
};

/* One thread's caches, for the objects of one catalog. */
struct unwinder;

/* `arch` is the recorded kernel's. If that is unknown, each sample's registers tell. */
MUST_CHECK struct error *unwinder_create(enum arch arch, struct unwinder **unwinder);
void unwinder_destroy(struct unwinder *unwinder);

/* For a sample with user registers and a stack copy. */
MUST_CHECK struct error *unwind_sample(struct unwinder *unwinder, const struct scene *scene,
				       const struct sample *sample, size_t max_frames,
				       struct unwound_stack *stack);

/*
 * The return address of a leaf that has not saved its link register, which a frame pointer chain
 * skips. False where that does not apply or is not certain.
 */
bool unwind_leaf_caller(struct unwinder *unwinder, const struct scene *scene,
			const struct sample *sample, u64 leaf, u64 *caller);
