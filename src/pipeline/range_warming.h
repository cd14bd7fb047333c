/*
 * The part of warming that follows a few sampled addresses to their name ranges, side by side. It
 * leaves what it finds in the locator's warm leaves. One thread at a time.
 */
#pragma once

#include "pipeline/locator.h"

/* The caller sets the items before the first step. */
struct range_warming {
	const struct item *items;
	size_t item_count;

	size_t count; /* of the leaves that there is more to do for */
	struct warm_leaf *leaves[RESOLVER_WARM_ITEMS];
};

void range_warming_advance(struct range_warming *warming, struct locator *locator,
			   unsigned int step);
