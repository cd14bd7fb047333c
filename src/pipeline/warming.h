/* Brings what a locator will need for a few items into the CPU's cache; see resolver_warm(). */
#pragma once

#include "pipeline/range_warming.h"

struct probe {
	u64 address, tag;
	const struct scene *scene;
	struct object *object;
	u64 offset;
	struct location *location;
};

/* All zeros is empty. */
struct warming {
	size_t count;	/* of the probes that there is more to do for */
	size_t unknown; /* the first so many, which have no location yet */
	struct range_warming ranges;
	struct probe probes[8 * RESOLVER_WARM_ITEMS];
};

void warming_begin(struct warming *warming, struct locator *locator, const struct item *items,
		   size_t count);
void warming_advance(struct warming *warming, struct locator *locator, unsigned int step);
