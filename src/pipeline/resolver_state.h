/* What the parts of a resolver share: resolver.c, stack_builder.c and accounting.c. */
#pragma once

#include "pipeline/tally.h"
#include "pipeline/warming.h"
#include "unwind/unwind.h"

struct resolver {
	struct locator locator;
	struct warming warming;
	struct unwinder *unwinder; /* created when first needed */
	VECTOR(struct frame) frames;
	struct tally tally;
	struct unnamed *last_unnamed; /* in the tally */
};

static inline void resolver_count_stack(struct resolver *resolver, enum stack_end end,
					bool is_joined)
{
	resolver->tally.stack_ends[end]++;
	resolver->tally.joined_stacks += is_joined;
}
