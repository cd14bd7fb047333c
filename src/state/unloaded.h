/*
 * Where a kernel had generated code that is gone. A kallsyms from another moment may list that code
 * or its successor, and must not name a sample that falls there afterwards.
 *
 * Programs can come and go by the hundred thousand, and such samples are rare. So an unload is only
 * appended to a log that all copies share, and the log is indexed when a sample asks.
 */
#pragma once

#include "state/space.h"

struct kernel_image;

/* All zeros is empty. One thread adds; a copy is a snapshot, in which any thread may search. */
struct unloaded {
	struct mapping hull; /* of all ranges; its object answers for them, and keeps the log */
	u64 count;
};

MUST_CHECK struct error *unloaded_add(struct unloaded *unloaded, struct kernel_image *image,
				      u64 start, u64 end);

/* NULL if nothing was unloaded at the address. */
const struct mapping *unloaded_find(const struct unloaded *unloaded, u64 address);
