/*
 * File descriptors and locked memory run short on large machines and for ordinary users. They are
 * given out in this order, so that an extra never costs the measurement itself:
 *
 *  1. the output, the user's events, and their rings up to the size that was asked for or is usual;
 *  2. the doorbell (doorbell.h);
 *  3. rings of more than the usual size, and files that are held open to be saved later.
 */
#pragma once

#include "events/host/host.h"

/* Raises the soft limit to the hard one. A command that was forked earlier keeps its own. */
u64 budget_claim_descriptors(void);

/* Goes back to the limit that the call above returned, so that the next command gets that. */
void budget_return_descriptors(u64 limit);

/*
 * How many descriptors extras may have open at one time, even briefly. It leaves out those that are
 * open now, and a few for the main thread's output and its reading of /proc.
 */
size_t budget_spare_descriptors(void);

/* The largest ring that any user may lock on every CPU. */
size_t budget_usual_ring_size(const struct host *host);

/* Says that `what`, of `size` bytes each, could not be locked, and which limits decide that. */
MUST_CHECK struct error *budget_explain_locked_memory(const char *what, size_t size);
